"""One file for each format of parallel text."""
