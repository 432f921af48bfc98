"""Training on from the model of `--init`, the parent."""
