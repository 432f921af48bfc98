"""Word alignment by hidden Markov models (Vogel, Ney and Tillmann 1996), which start from Model 1's counts.

As in `ibm_model`, the two directions are trained to agree. A word is seen in several views, such as itself
and its first letters, so that the forms of one stem share what little evidence there is. Pairs of like
lengths make a padded block of cells, (B, S, T).
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nmt.alignment.ibm_model import MAX_CELLS, MAX_WORDS, SMOOTHING, count_links
from nmt.arrays.ragged import Ragged, look_up

ROUNDS = 4
LONGEST_JUMP = 7  # longer ones share a weight
UNALIGNED = 0.2  # the prior of having no partner
SAME_SPELLING = 2.0  # added to the count of a word with itself
UNSEEN = 1e-3  # the count of two words that Model 1 never linked
LEAST_POSTERIOR = 0.02
BLOCK_CELLS = 1 << 17


class Links(NamedTuple):
    """Places in the two sides' packed words, and how likely each two are to be partners."""

    source: np.ndarray
    target: np.ndarray
    posteriors: np.ndarray


class PaddedPairs(NamedTuple):
    source: np.ndarray  # (B, S) places; -1 is padding
    target: np.ndarray  # (B, T)


class _View:
    """Link counts under one numbering of the words, which both sides share."""

    def __init__(self, source: Ragged, target: Ragged, blocks: list[PaddedPairs]) -> None:
        self._words = source.tokens, target.tokens
        self._totals = [(np.bincount(w)[w] + SMOOTHING).astype(np.float32) for w in self._words]
        itself = np.unique(source.tokens) * (MAX_WORDS + 1)
        keys, counts = [itself], [np.zeros(len(itself))]
        parts = (source.lengths * target.lengths).cumsum() // (MAX_CELLS // 2)
        for part in np.unique(parts):
            links = count_links(*(side.select(np.flatnonzero(parts == part)) for side in (source, target)))
            keys.append(links.sources * MAX_WORDS + links.targets)
            counts.append(links.counts)
        distinct, entries = np.unique(np.concatenate(keys), return_inverse=True)
        # The last entry stands for every pair that has none.
        self._prior = np.append(SAME_SPELLING * np.isin(distinct, itself) + UNSEEN, UNSEEN)
        self.set_counts(np.bincount(entries, np.concatenate(counts), len(self._prior)))
        self.entries = [self._entries(block, distinct) for block in blocks]

    def _entries(self, block: PaddedPairs, keys: np.ndarray) -> np.ndarray:
        sought = self._words[0][block.source][:, :, None] * MAX_WORDS + self._words[1][block.target][:, None]
        places = look_up(keys, sought)
        return np.where(places < 0, len(keys), places).astype(np.int32)

    def set_counts(self, counts: np.ndarray) -> None:
        counts[-1] = 0
        self.counts = (counts + self._prior).astype(np.float32)

    def emissions(self, number: int, block: PaddedPairs) -> tuple[np.ndarray, np.ndarray]:
        """(B, S, T) each: the target word given the source word, and the reverse."""
        counts = self.counts[self.entries[number]]
        return counts / self._totals[0][block.source, None], counts / self._totals[1][block.target][:, None]


class _Direction:
    """One model's jumps, and how likely each word is to come from no word."""

    def __init__(self, emitted: np.ndarray) -> None:
        self._emitted = emitted
        self._jump_counts = np.exp(-0.3 * np.abs(np.arange(-LONGEST_JUMP, LONGEST_JUMP + 1) - 1))
        self._unaligned_counts = np.ones(len(emitted) + 1)
        self.renew()

    def renew(self) -> None:
        self._jumps = self._jump_counts / self._jump_counts.sum() + 0.01
        counts = np.bincount(self._emitted, self._unaligned_counts[:-1])[self._emitted] + 0.01
        self._from_nothing = (UNALIGNED * counts / self._unaligned_counts[:-1].sum()).astype(np.float32)
        self._jump_counts = np.zeros_like(self._jumps)

    def posteriors(self, emissions: np.ndarray, states: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """The forward-backward algorithm. emissions (B, S, T), places (B, S) and (B, T) -> (B, S, T).

        A word that comes from no word leaves the state as it is.
        """
        size = states.shape[1]
        kinds = (np.arange(size) - np.arange(-1, size)[:, None]).clip(-LONGEST_JUMP, LONGEST_JUMP)
        far = np.maximum((np.abs(kinds) == LONGEST_JUMP).sum(1, keepdims=True), 1)
        jumps = self._jumps[kinds + LONGEST_JUMP] / np.where(np.abs(kinds) == LONGEST_JUMP, far, 1)
        jumps = np.pad(jumps, ((0, 0), (1, 0))).astype(np.float32)  # state 0 is the start
        real = np.pad(states >= 0, ((0, 0), (1, 0))).astype(np.float32)
        leaving = (1 - UNALIGNED) / (real @ jumps.T)
        emit = (
            np.pad(emissions.transpose(2, 0, 1), ((0, 0), (0, 0), (1, 0))) * real * (steps.T >= 0)[..., None]
        )
        stay = np.where(steps >= 0, self._from_nothing[steps], 1).T[..., None]

        before, arrived, scales = np.zeros_like(emit), np.empty_like(emit), np.empty_like(stay)
        forward = np.broadcast_to(np.eye(1, size + 1, dtype=np.float32), real.shape)
        for step in range(len(emit)):
            before[step], arrived[step] = forward, (forward * leaving) @ jumps * emit[step]
            forward = arrived[step] + forward * stay[step]
            scales[step] = forward.sum(1, keepdims=True)
            forward /= scales[step]
        after, backward = np.empty_like(emit), np.ones_like(real)
        for step in reversed(range(len(emit))):
            after[step] = backward / scales[step]
            backward = (after[step] * emit[step]) @ jumps.T * leaving + after[step] * stay[step]

        taken = (before * leaving).reshape(-1, size + 1).T @ (after * emit).reshape(-1, size + 1) * jumps
        self._jump_counts += np.bincount(
            (kinds + LONGEST_JUMP).ravel(), taken[:, 1:].ravel(), len(self._jumps)
        )
        posteriors = (arrived * after)[:, :, 1:].transpose(1, 2, 0)
        self._unaligned_counts[steps] = (1 - posteriors.sum(1)).clip(0)
        return posteriors


def align(views: Sequence[tuple[Ragged, Ragged]]) -> Links:
    """Each view is the same packed pairs, none of them empty, in ids of its own."""
    source, target = views[0]
    blocks = _blocks(source, target)
    tables = [_View(*view, blocks) for view in views]
    forward, backward = _Direction(target.tokens), _Direction(source.tokens)
    for _ in range(ROUNDS):
        links, entries = [], []
        for number, block in enumerate(blocks):
            given_source, given_target = np.mean([table.emissions(number, block) for table in tables], axis=0)
            forth = forward.posteriors(given_source, block.source, block.target)
            back = backward.posteriors(given_target.swapaxes(1, 2), block.target, block.source).swapaxes(1, 2)
            mean = (forth + back) / 2
            cells = pair, left, right = np.nonzero(mean > LEAST_POSTERIOR)
            agreed = forth[cells] * back[cells]
            links.append((block.source[pair, left], block.target[pair, right], mean[cells], agreed))
            entries.append([table.entries[number][cells] for table in tables])
        *found, agreed = map(np.concatenate, zip(*links, strict=True))
        for table, linked in zip(tables, np.concatenate(entries, axis=1), strict=True):
            table.set_counts(np.bincount(linked, np.sqrt(agreed), len(table.counts)))
        forward.renew()
        backward.renew()
    return Links(*found)


def _blocks(source: Ragged, target: Ragged) -> list[PaddedPairs]:
    bands = np.log(source.lengths + 4) // 0.25
    order = np.lexsort((target.lengths, bands))
    filled = (source.lengths * target.lengths)[order].cumsum() // BLOCK_CELLS
    cuts = np.flatnonzero(np.diff(filled) + np.diff(bands[order])) + 1
    groups = (order[start:end] for start, end in pairwise([0, *cuts, len(order)]))
    return [PaddedPairs(_places(source, rows), _places(target, rows)) for rows in groups]


def _places(side: Ragged, rows: np.ndarray) -> np.ndarray:
    along = np.arange(side.lengths[rows].max())
    return np.where(along < side.lengths[rows, None], side.starts[rows, None] + along, -1)
