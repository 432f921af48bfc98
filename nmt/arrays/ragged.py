"""Many sentences in one array, and the padded batches that are cut from them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nmt.arrays.store import Sentences
from nmt.text.special import EOS, PAD


class Ragged(NamedTuple):
    """Sentences in memory, without end marks."""

    tokens: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray

    @classmethod
    def packed(cls, tokens: np.ndarray, lengths: np.ndarray) -> "Ragged":
        return cls(tokens, lengths.cumsum() - lengths, lengths)

    @classmethod
    def read(cls, parts: Sequence[tuple[Sentences, np.ndarray]]) -> "Ragged":
        """The given rows of each store, one store after another."""
        tokens, lengths = [], []
        for store, rows in parts:
            starts = store.offsets[rows]
            sizes = store.offsets[rows + 1] - starts
            tokens.append(
                store.tokens[np.repeat(starts + sizes - sizes.cumsum(), sizes) + np.arange(sizes.sum())]
            )
            lengths.append(sizes)
        return cls.packed(np.concatenate(tokens), np.concatenate(lengths))

    def replaced(self, where: np.ndarray, other: "Ragged") -> "Ragged":
        starts = np.where(where, other.starts + len(self.tokens), self.starts)
        return Ragged(
            np.concatenate([self.tokens, other.tokens]), starts, np.where(where, other.lengths, self.lengths)
        )

    def padded(self, rows: np.ndarray, size: int) -> np.ndarray:
        """rows (N, B), with -1 for an empty one -> ids (N, size, B), each sentence closed by EOS."""
        time, lengths = np.arange(size)[:, None], np.where(rows < 0, -1, self.lengths[rows])[:, None]
        ids = self.tokens.take(self.starts[rows][:, None] + time, mode="clip").astype(np.int64)
        ids[time > lengths] = PAD
        ids[time == lengths] = EOS
        return ids
