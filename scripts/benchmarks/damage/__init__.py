"""Faults planted in sound corpora, and how much of them `nmt clean` undoes."""
