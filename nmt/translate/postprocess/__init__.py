"""From the search's hypotheses back to a line."""
