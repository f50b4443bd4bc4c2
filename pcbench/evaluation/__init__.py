"""From a model, an attack and test rows to metrics and samples."""
