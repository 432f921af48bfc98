"""From lines of text to the search, and from its hypotheses back to text."""
