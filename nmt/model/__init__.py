"""The network, and the folder that stores it.

Tensors are time-major. Axes: B batch, S source, T target, H hidden, V vocabulary, K beam,
D directions, G gates, N attention heads. A mask is True where a position is real.
"""
