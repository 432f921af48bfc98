"""The parts of `benchmark.py`, which measures nmt beside OpenNMT-py and JoeyNMT."""
