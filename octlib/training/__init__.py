"""One fit loop, its recipes and its cache."""
