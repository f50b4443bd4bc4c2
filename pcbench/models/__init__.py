"""What all models share: the base classes, the stored file, and a user's own module."""
