"""Lightning modules for the modes, and the loop that fits them."""
