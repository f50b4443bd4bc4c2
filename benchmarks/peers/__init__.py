"""One module for each library in the comparison. Each has a function `jobs`."""
