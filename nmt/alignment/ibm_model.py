"""IBM Model 1 with a prior for the diagonal, trained in both directions to agree.

The prior is that of Dyer, Chahuneau and Smith (2013), and the agreement that of Liang, Taskar and Klein
(2006): a link counts as the product of its two posteriors. A cell is one source word beside one target word
of the same pair. Pairs of equal lengths make a block of cells, (S, T, B).
"""

from typing import NamedTuple

import numpy as np

from nmt.arrays.ragged import Ragged

MAX_CELLS = 1 << 23
MAX_WORDS = 1 << 20  # on a side, so that two ids and a cell's number fit in 64 bits
ROUNDS = 4
FLAT_ROUNDS = 2  # without the prior, which from the start would lock in wrong links where word order differs
TENSION = 2.0  # how much the diagonal is preferred
UNALIGNED = 0.002  # the weight of having no partner
SMOOTHING = 2.0  # added to each word's count, or rare words would claim all that stands near them
STEP = 1 << 19  # cells numbered at once


class LinkCounts(NamedTuple):
    """How often each source word is expected to be linked with each target word, in order of both."""

    sources: np.ndarray
    targets: np.ndarray
    counts: np.ndarray


class CellBlock(NamedTuple):
    source: np.ndarray  # (S, 1, B) word ids
    target: np.ndarray  # (1, T, B)
    cells: slice


def diagonal_prior(source_places: np.ndarray, target_places: np.ndarray) -> np.ndarray:
    """Places run from 0 to 1 along a sentence."""
    return np.exp(-TENSION * np.abs(source_places - target_places), dtype=np.float32)


def agreed_links(forward: np.ndarray, backward: np.ndarray) -> np.ndarray:
    """(S, T, B): from each direction's weights, which it overwrites, how surely two words are linked."""
    forward /= forward.sum(0, keepdims=True) + UNALIGNED
    backward /= backward.sum(1, keepdims=True) + UNALIGNED
    return forward * backward


def count_links(source: Ragged, target: Ragged) -> LinkCounts:
    """The sentences are packed word ids, none is empty, and together they have at most `MAX_CELLS` cells."""
    if not len(source.lengths):
        return LinkCounts(*np.zeros((3, 0), np.int64))
    blocks = _blocks(source, target)
    keys, entries = _number_cells(blocks)
    scales = [(1 / (np.bincount(side.tokens) + SMOOTHING)).astype(np.float32) for side in (source, target)]
    priors = [diagonal_prior(_places(b.source.shape[0])[:, None], _places(b.target.shape[1])) for b in blocks]

    counts = np.zeros(len(keys), np.float32)
    for block, prior in zip(blocks, priors, strict=True):
        np.add.at(counts, entries[block.cells], np.float32(prior.size**-0.5))
    for number in range(ROUNDS):
        previous, counts = counts, np.zeros_like(counts)
        for block, prior in zip(blocks, priors, strict=True):
            cells = entries[block.cells].astype(np.intp)
            weights = previous.take(cells).reshape(*prior.shape, -1)
            if number >= FLAT_ROUNDS:
                weights *= prior[:, :, None]
            links = agreed_links(weights * scales[0][block.source], weights * scales[1][block.target])
            # The floor keeps clear of subnormal numbers, which are slow.
            np.add.at(counts, cells, np.maximum(links, 1e-9).ravel())
    kept = counts > 0.01
    return LinkCounts(*np.divmod(keys[kept], MAX_WORDS), counts[kept])


def _places(length: int) -> np.ndarray:
    return (np.arange(length) + 0.5) / length


def _blocks(source: Ragged, target: Ragged) -> list[CellBlock]:
    sizes = source.lengths << 32 | target.lengths
    order = np.argsort(sizes, kind="stable")
    blocks, start = [], 0
    for rows in np.split(order, np.flatnonzero(np.diff(sizes[order])) + 1):
        left, right = (
            side.tokens[side.starts[rows] + np.arange(side.lengths[rows[0]])[:, None]]
            for side in (source, target)
        )
        end = start + len(left) * right.size
        blocks.append(CellBlock(left[:, None], right[None], slice(start, end)))
        start = end
    return blocks


def _number_cells(blocks: list[CellBlock]) -> tuple[np.ndarray, np.ndarray]:
    """The distinct pairs of words, and which of them each cell holds.

    This is `np.unique` with its inverse, in a fraction of the time and memory: each cell carries its own
    number in its low bits through one sort in place.
    """
    cells = np.arange(blocks[-1].cells.stop)
    for block in blocks:
        cells[block.cells] += ((block.source * MAX_WORDS + block.target) * MAX_CELLS).ravel()
    cells.sort()
    entries, found, last = np.empty(len(cells), np.int32), 0, -1
    for start in range(0, len(cells), STEP):
        keys, numbers = cells[start : start + STEP] // MAX_CELLS, cells[start : start + STEP] & MAX_CELLS - 1
        new = np.diff(keys, prepend=last) != 0
        entries[numbers] = found - 1 + new.cumsum()
        distinct, last = keys[new], keys[-1]
        cells[found : found + len(distinct)] = distinct  # over cells that are done with
        found += len(distinct)
    cells.resize(found, refcheck=False)
    return cells, entries
