"""The parts of `benchmark.py` and `benchmark_translation.py`, which measure nmt beside its peers."""
