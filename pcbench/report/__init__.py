"""Tables and figures, built from result records alone."""
