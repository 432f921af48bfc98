"""Word documents: the zip package, its paragraphs, and their runs."""
