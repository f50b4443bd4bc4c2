"""The report on any sweep: its modes side by side."""
