"""A user's own files: `files` reads the cells, `cells` types them, and `splits` makes a dataset."""
