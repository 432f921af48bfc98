"""Finds blocks whose targets have slipped: from lengths alone, which is fast, and then by their words."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nmt.alignment.length_evidence import LengthEvidence
from nmt.alignment.pair_scoring import Pairing
from nmt.alignment.sentence_alignment import Passage, Scoring, align
from nmt.formats.reader import Pair

NEAR = 32  # lines; each offset up to this is tried
LIKELY, MOST_LIKELY = 5.0, 32  # a farther one must correlate this many standard errors, and be among the best
SURE = 12.0  # nats, on top of the log of the number of places that are tried
UNEXPLAINED = -1.0  # the least that a line scores where it is, so that mere noise is not taken for a shift
DRIFT = 0.15  # nats a line, or a corpus that is sorted by length would wander over the bar
AROUND = 3  # rows on each side
SUSPICIOUS, CROWDED = 3, 4  # misaligned rows that near
ANCHORS = 8  # sound rows around a suspect stretch, which hold its ends in place
SHORTEST_RUN = 3  # of pairs with one offset; a lone pair that fits elsewhere may be chance


class Shift(NamedTuple):
    start: int
    stop: int
    offset: int  # source i belongs with target i + offset
    evidence: float


def find_shifts(source: np.ndarray, target: np.ndarray) -> list[Shift]:
    """In order, given the lengths of each side's lines."""
    whole = (source > 0) & (target > 0)
    if not whole.any():
        return []
    lengths = LengthEvidence.of_pairs(source[whole], target[whole])
    left, right = lengths.levels(source, target)
    staying = np.maximum(lengths.table[left, right], UNEXPLAINED) + DRIFT
    bar, found = SURE + np.log(len(source)), []
    reach = min(NEAR, len(source) - 1)
    for offset in sorted({*range(-reach, reach + 1), *_likely_offsets(left, right)}):
        rows = slice(max(-offset, 0), len(source) - max(offset, 0))
        gains = lengths.table[left[rows], right[rows.start + offset : rows.stop + offset]] - staying[rows]
        sums = np.append(0, gains.cumsum(dtype=np.float64))
        if (sums - np.minimum.accumulate(sums)).max() > bar:
            found += [
                Shift(rows.start + start, rows.start + stop, offset, evidence)
                for start, stop, evidence in _rises(sums.tolist(), bar)
            ]

    def fit(shift: Shift, offset: int) -> float:
        rows = np.arange(shift.start, shift.stop)
        return float(lengths.table[left[rows], right.take(rows + offset, mode="clip")].sum())

    # Among lines of one length, as in a sorted corpus, the offsets beside it would fit as well.
    found = [
        shift
        for shift in found
        if fit(shift, shift.offset) - max(fit(shift, shift.offset + step) for step in (-1, 1)) > SURE
    ]
    taken, shifts = np.zeros(len(source), bool), []
    for shift in sorted(found, key=lambda shift: -shift.evidence):
        if taken[shift.start : shift.stop].mean() < 0.5:
            taken[shift.start : shift.stop] = True
            shifts.append(shift)
    return sorted(shifts)


def _likely_offsets(left: np.ndarray, right: np.ndarray) -> list[int]:
    """The peaks of the lengths' cross-correlation. Steps in length are used, since lengths have trends."""
    size = 1 << (2 * len(left)).bit_length()
    source, target = (np.diff(side, prepend=side[:1]).astype(np.float32) for side in (left, right))
    correlation = np.fft.irfft(np.fft.rfft(source, size).conj() * np.fft.rfft(target, size), size)
    peaks = np.flatnonzero(correlation > LIKELY * source.std() * target.std() * np.sqrt(len(left)) + 1)
    peaks = peaks[np.argsort(-correlation[peaks])[:MOST_LIKELY]]
    return np.where(peaks < size // 2, peaks, peaks - size).tolist()


def _rises(sums: list[float], bar: float) -> Iterator[tuple[int, int, float]]:
    """Each climb of more than `bar` that has no such fall inside it."""
    low = high = 0
    for at, value in enumerate([*sums, -np.inf]):
        if value > sums[high]:
            high = at
        elif value <= sums[low] or value < sums[high] - bar:
            if sums[high] - sums[low] > bar:
                yield low, high, sums[high] - sums[low]
            low = high = at


def suspect_rows(misaligned: np.ndarray, shifts: Sequence[Shift]) -> np.ndarray:
    suspect = _count_near(misaligned, AROUND) >= SUSPICIOUS
    for start, stop, offset, _ in shifts:
        suspect[min(start, start + offset) : max(stop, stop + offset)] = True
    return np.flatnonzero(_count_near(suspect, ANCHORS))


def crowded_with(misaligned: np.ndarray) -> np.ndarray:
    return _count_near(misaligned, AROUND) >= CROWDED


def find_partners(pairs: Sequence[Pair], pairing: Pairing) -> tuple[np.ndarray, np.ndarray]:
    """The indexes of sources, and of the targets that they surely belong with, be that their own."""
    source, target = (Passage([pair[side] for pair in pairs], np.zeros(len(pairs))) for side in (0, 1))
    beads = align(source, target, Scoring([(1, 1)], pairing.lengths, pairing))
    sources, targets = np.array([(bead[0].start, bead[1].start) for bead in beads], int).reshape(-1, 2).T
    runs = np.cumsum(np.diff(targets - sources, prepend=0) != 0)
    sure = (np.bincount(runs)[runs] >= SHORTEST_RUN) | (sources == targets)
    return sources[sure], targets[sure]


def _count_near(marked: np.ndarray, reach: int) -> np.ndarray:
    return np.convolve(marked, np.ones(2 * reach + 1, np.int8))[reach:-reach]
