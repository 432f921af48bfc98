"""Lines, languages, words and subwords. Imports no torch."""
