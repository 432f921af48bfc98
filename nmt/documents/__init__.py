"""Translates the text in a document, and leaves all else as it is. One file a format."""
