"""Training pairs that are made from the real ones: swapped names and numbers, and short phrases."""
