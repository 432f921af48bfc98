"""From pairs to batches of token ids. Imports no torch."""
