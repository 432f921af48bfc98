"""Fast paths for a network on a CPU: the native library's training kernels, and the search's step."""
