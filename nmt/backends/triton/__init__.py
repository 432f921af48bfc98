"""Fast paths for a GPU. Importing any of them imports Triton."""
