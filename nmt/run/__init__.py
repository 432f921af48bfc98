"""The run folder: its paths, checkpoints and records, for those who write it and those who read it."""
