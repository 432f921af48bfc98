"""What is kept on disk: the model folder and its card, the run folder, checkpoints and migrations."""
