"""Finds the faults of a corpus with models that are learned from that corpus alone."""
