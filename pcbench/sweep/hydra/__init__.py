"""All that touches Hydra: from a command line, or an estimator's arguments, to typed settings."""
