"""The parts of `peers.py`, which measures nmt beside OpenNMT-py and JoeyNMT."""
