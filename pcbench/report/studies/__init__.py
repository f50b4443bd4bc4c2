"""The tables and figures of the papers, and of our own studies."""
