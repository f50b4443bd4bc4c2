"""The `launcher` group: where a sweep's jobs run."""
