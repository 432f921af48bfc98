"""Chooses a few batch shapes that fit a corpus closely, and sorts sentence pairs into them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

CANDIDATE_LENGTHS = 32  # on each side; choosing takes time in its fourth power


class Shape(NamedTuple):
    source: int
    target: int
    rows: int


def row_cost(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """A row costs its slots, and its share of the batch's fixed cost, which goes by the longer side."""
    return source + target + np.maximum(source, target)


def choose_shapes(
    source: np.ndarray, target: np.ndarray, longest: tuple[int, int], budget: int, most: int
) -> list[Shape]:
    """Shapes for pairs of these lengths, cheapest first. The last is `longest`, and fits every pair.

    Greedy: each new shape is the one that saves most, if every pair takes the cheapest that fits it.
    """
    edges = [_candidate_lengths(side, limit) for side, limit in zip((source, target), longest, strict=True)]
    widths, heights = (grid.ravel() for grid in np.meshgrid(*edges, indexing="ij"))
    cell = np.searchsorted(edges[0], source) * len(edges[1]) + np.searchsorted(edges[1], target)
    cells, counts = np.unique(cell, return_counts=True)
    fits = (widths[:, None] >= widths[cells]) & (heights[:, None] >= heights[cells])
    price = row_cost(widths, heights)
    costs = np.where(fits, price[:, None], price[-1])  # (candidate, cell)
    chosen, paid = [len(price) - 1], costs[-1]
    while len(chosen) < most:
        savings = np.maximum(paid - costs, 0) @ counts
        if not savings.any():
            break
        chosen.append(int(savings.argmax()))
        paid = np.minimum(paid, costs[chosen[-1]])
    sizes = [(int(widths[i]), int(heights[i])) for i in sorted(chosen, key=lambda i: (price[i], i))]
    return [Shape(*size, rows=min(max(budget // max(size), 1), len(source))) for size in sizes]


def _candidate_lengths(lengths: np.ndarray, limit: int) -> np.ndarray:
    """Close together where sentences are many, and still some in the long tail."""
    common = np.quantile(lengths, np.linspace(0, 1, CANDIDATE_LENGTHS * 2 // 3), method="higher")
    spread = np.geomspace(np.median(lengths), limit, CANDIDATE_LENGTHS // 3).round()
    return np.unique(np.concatenate([common, spread, [limit]]).astype(np.int64))


def fill_shapes(source: np.ndarray, target: np.ndarray, shapes: Sequence[Shape]) -> list[np.ndarray]:
    """For each shape, its batches as pair numbers, (batches, rows). Pairs keep their order.

    Pairs that would make a part-empty batch move up to a larger shape, so only the last shape's last batch
    can have empty rows, which are -1.
    """
    waiting, filled = np.arange(len(source)), []
    for shape in shapes[:-1]:
        fitting = np.flatnonzero((source[waiting] <= shape.source) & (target[waiting] <= shape.target))
        taken = fitting[len(fitting) % shape.rows :]
        filled.append(waiting[taken].reshape(-1, shape.rows))
        waiting = np.delete(waiting, taken)
    rows = shapes[-1].rows
    return [*filled, np.pad(waiting, (0, -len(waiting) % rows), constant_values=-1).reshape(-1, rows)]
