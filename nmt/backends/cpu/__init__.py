"""Fast paths for a CPU, written in PyTorch."""
