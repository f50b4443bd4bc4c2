"""From a Hydra config to a result record."""
