"""Many sentences in one array, and the padded batches that are cut from them."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from nmt.arrays.store import Sentences
from nmt.text.special import EOS, PAD

MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # the base of hashes
POWERS = np.full(256, MULTIPLIER).cumprod()  # they wrap around
FEWEST_HASHED = 1000  # look-ups that repay a table


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The indexes from each start on, end to end."""
    return np.repeat(starts + lengths - lengths.cumsum(), lengths) + np.arange(lengths.sum())


def look_up(keys: np.ndarray, sought: np.ndarray) -> np.ndarray:
    """The places in the sorted `keys`, and -1 for what they lack."""
    if not len(keys):
        return np.full(np.shape(sought), -1)
    is_many = np.size(sought) > max(len(keys), FEWEST_HASHED)
    places = _likely_places(keys, sought) if is_many else np.searchsorted(keys, sought)
    return np.where(keys.take(places, mode="clip") == sought, places, -1)


def _likely_places(keys: np.ndarray, sought: np.ndarray) -> np.ndarray:
    """By a hash table. Only what falls in a slot that several keys share needs a binary search."""
    bits = len(keys).bit_length() + 2
    own, wanted = (
        (each.astype(np.uint64) * MULTIPLIER >> np.uint64(64 - bits)).view(np.int64)
        for each in (keys, sought)
    )
    slots, numbers = np.zeros(1 << bits, np.int32), np.arange(len(keys))
    slots[own] = numbers
    slots[own[slots[own] != numbers]] = -1
    places = slots[wanted].astype(np.int64)
    shared = np.nonzero(places < 0)
    places[shared] = np.searchsorted(keys, sought[shared])
    return places


def span_sums(values: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Of `values[start:end]`, for each span."""
    totals = np.append(0, values.cumsum())
    return totals[ends] - totals[starts]


class Ragged(NamedTuple):
    """Sentences in memory, without end marks."""

    tokens: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray

    @classmethod
    def packed(cls, tokens: np.ndarray, lengths: np.ndarray) -> "Ragged":
        return cls(tokens, lengths.cumsum() - lengths, lengths)

    @classmethod
    def joined(cls, parts: Sequence["Ragged"]) -> "Ragged":
        """Packed sentences, one part after another."""
        if len(parts) == 1:
            return parts[0]
        tokens, _, lengths = zip(*parts, strict=True)
        return cls.packed(np.concatenate(tokens), np.concatenate(lengths))

    @classmethod
    def read(cls, store: Sentences, rows: np.ndarray) -> "Ragged":
        starts = store.offsets[rows]
        return cls(store.tokens, starts, store.offsets[rows + 1] - starts).select(slice(None))

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> "Ragged":
        lengths = np.fromiter(map(len, rows), np.int64, len(rows))
        return cls.packed(np.fromiter(chain.from_iterable(rows), np.int64, lengths.sum()), lengths)

    @property
    def owners(self) -> np.ndarray:
        """The sentence of each packed token."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    def row(self, index: int) -> np.ndarray:
        return self.tokens[self.starts[index] : self.starts[index] + self.lengths[index]]

    def select(self, rows: np.ndarray | slice) -> "Ragged":
        """Packed."""
        lengths = self.lengths[rows]
        return Ragged.packed(self.tokens[ranges(self.starts[rows], lengths)], lengths)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """One value for each packed token -> one for each sentence."""
        sums = np.add.reduceat(np.append(values, values.dtype.type(0)), self.starts)
        return np.where(self.lengths > 0, sums, 0)

    def hashes(self) -> np.ndarray:
        """Of packed sentences: polynomials in their tokens."""
        return self.sums(self.tokens * POWERS.take(ranges(0 * self.lengths, self.lengths), mode="clip"))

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
