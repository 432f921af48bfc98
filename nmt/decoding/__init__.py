"""Search, and the translator built on it."""
