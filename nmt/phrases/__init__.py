"""Phrase-based translation (Koehn, Och and Marcu 2003), which knows a word after one sighting."""
