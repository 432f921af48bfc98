"""The one way in which the benchmarks time, compare and print.

It imports no `nmt` at first, since a process that loads it may be about to run another commit.
"""
