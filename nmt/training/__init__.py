"""The training loop, its update and what it stores."""
