"""Where a corpus may have slipped, and which targets its sources there belong with."""

from collections.abc import Sequence

import numpy as np

from nmt.alignment.pair_scoring import Pairing
from nmt.alignment.sentence_alignment import Passage, align
from nmt.cleaning.shifts import Shift
from nmt.formats.reader import Pair

NEAR = 3  # rows on each side
SUSPICIOUS, CROWDED = 3, 4  # misaligned rows that near
ANCHORS = 8  # sound rows around a suspect stretch, which hold its ends in place
SHORTEST_RUN = 3  # of pairs with one offset; a lone pair that fits elsewhere may be chance


def suspect_rows(misaligned: np.ndarray, shifts: Sequence[Shift]) -> np.ndarray:
    suspect = _count_near(misaligned, NEAR) >= SUSPICIOUS
    for start, stop, offset, _ in shifts:
        suspect[min(start, start + offset) : max(stop, stop + offset)] = True
    return np.flatnonzero(_count_near(suspect, ANCHORS))


def crowded_with(misaligned: np.ndarray) -> np.ndarray:
    return _count_near(misaligned, NEAR) >= CROWDED


def find_partners(pairs: Sequence[Pair], pairing: Pairing) -> tuple[np.ndarray, np.ndarray]:
    """The indexes of sources, and of the targets that they surely belong with, be that their own."""
    source, target = (Passage([pair[side] for pair in pairs], np.zeros(len(pairs))) for side in (0, 1))
    beads = align(source, target, [(1, 1)], pairing.lengths, pairing)
    sources, targets = np.array([(bead[0].start, bead[1].start) for bead in beads], int).reshape(-1, 2).T
    runs = np.cumsum(np.diff(targets - sources, prepend=0) != 0)
    sure = (np.bincount(runs)[runs] >= SHORTEST_RUN) | (sources == targets)
    return sources[sure], targets[sure]


def _count_near(marked: np.ndarray, reach: int) -> np.ndarray:
    return np.convolve(marked, np.ones(2 * reach + 1, np.int8))[reach:-reach]
