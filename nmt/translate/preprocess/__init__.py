"""From a line to the sentences that the model reads."""
