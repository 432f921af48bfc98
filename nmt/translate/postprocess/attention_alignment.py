"""A translation's attention, by the characters of its text and not by its pieces."""

from collections.abc import Sequence

import numpy as np

from nmt.text.subwords import Subwords


class TextAttention:
    def __init__(self, weights: np.ndarray, source: np.ndarray, target: np.ndarray) -> None:
        """weights (T + 1, S + 1) may start with a tag's columns. The others are `piece_bounds`."""
        self._source, self._target = source, target
        self._weights = weights[:-1, weights.shape[1] - len(source) : -1]
        self._weights = self._weights / np.maximum(self._weights.sum(1, keepdims=True), 0.25)

    def between(self, targets: Sequence[tuple[int, int]], sources: Sequence[tuple[int, int]]) -> np.ndarray:
        """(targets, sources): the share of each stretch's attention that is on each stretch of the source."""
        rows, columns = overlap(targets, self._target), overlap(sources, self._source)
        return rows @ self._weights @ columns.T / np.maximum(rows.sum(1, keepdims=True), 1)


def piece_bounds(subwords: Subwords, ids: Sequence[int]) -> np.ndarray:
    """(T + 1,) where each piece starts in the decoded text, and where the last ends."""
    lengths = [len(text) for text in subwords.decode([ids[:end] for end in range(len(ids) + 1)])]
    return np.minimum.accumulate(lengths[::-1])[::-1]  # half a character decodes as several


def overlap(stretches: Sequence[tuple[int, int]], bounds: np.ndarray) -> np.ndarray:
    starts, ends = np.array(stretches, np.int64).reshape(-1, 2).T[:, :, None]
    return ((np.maximum(bounds[1:], bounds[:-1] + 1) > starts) & (bounds[:-1] < ends)).astype(np.float32)


def best_run(gains: np.ndarray) -> tuple[int, int]:
    """The stretch with the largest sum, of at least one entry."""
    best, start, total = (-np.inf, 0, 0), 0, 0.0
    for index, gain in enumerate(gains.tolist()):
        start, total = (index, gain) if total <= 0 else (start, total + gain)
        best = max(best, (total, start, index + 1), key=lambda run: run[0])
    return best[1:]
