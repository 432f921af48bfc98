"""Judges every row of a spool, mends what is certain, and gives each row's outcome in order."""

import logging
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from nmt.alignment.pair_scoring import Pairing
from nmt.cleaning.languages import SideLanguages, Verdicts
from nmt.cleaning.line_filters import Surface, is_broken, spelling_key
from nmt.cleaning.realigning import crowded_with, find_partners, suspect_rows
from nmt.cleaning.reasons import Mend, Reason
from nmt.cleaning.row_store import Spool
from nmt.cleaning.shifts import find_shifts
from nmt.errors import UsageError
from nmt.formats.reader import Pair

log = logging.getLogger(__name__)

SAMPLE_PAIRS, SAMPLE_CHARACTERS = 40_000, 4_000_000  # for the word table
SPELLING_CHARACTERS = 1_000_000  # of those, for the character models
REALIGNED_AT_ONCE = 20_000


class Outcome(NamedTuple):
    file: str
    line: int
    pair: Pair  # as mended, if it is kept; else as it was read
    removed: str  # the reason; empty for a pair that is kept
    mends: tuple[Mend, ...] = ()
    is_leftover: bool = False  # the target of a row whose source is kept with another target


def progress_bar(activity: str, total: int | None) -> tqdm:
    return tqdm(
        desc=activity, total=total, unit=" pairs", unit_scale=True, delay=1, leave=False, disable=None
    )


class Cleaner:
    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._lengths = spool.lengths()
        self._shifts = find_shifts(*self._lengths)
        self._reasons = np.zeros(len(spool), np.uint8)
        self._swapped = np.zeros(len(spool), bool)
        self._partners = np.arange(len(spool))  # the row that holds each source's target
        self._learn()
        with progress_bar("scoring", len(spool)) as bar:
            for rows, pairs in spool.blocks():
                mended = self._mended(range(rows.start, rows.stop), pairs)
                self._reasons[rows], self._swapped[rows] = self._judge(mended)
                bar.update(len(pairs))
        self._realign()

    def outcomes(self, excluded: Collection[str]) -> Iterator[Outcome]:
        """`excluded` holds the `spelling_key` of each sentence that no kept pair may have."""
        used = np.zeros(len(self._spool), bool)
        used[self._partners[self._partners != np.arange(len(used))]] = True
        seen: set[int] = set()
        with progress_bar("writing", len(self._spool)) as bar:
            for rows, pairs in self._spool.blocks():
                for row, read in enumerate(pairs, rows.start):
                    file, line = self._spool.place(row)
                    pair, mends = self._repaired(row, read)
                    reason = Reason(self._reasons[row])
                    if not reason and excluded and any(spelling_key(side) in excluded for side in pair):
                        reason = Reason.EXCLUDED
                    if not reason and hash(pair) in seen:
                        reason = Reason.DUPLICATE
                    if reason:
                        yield Outcome(file, line, read, self._spool.left_out.get(row, reason.words))
                        continue
                    seen.add(hash(pair))
                    yield Outcome(file, line, pair, "", mends)
                    if Mend.SHIFTED in mends and not used[row] and (target := read[not self._swapped[row]]):
                        yield Outcome(file, line, ("", target), Reason.MISALIGNED.words, is_leftover=True)
                bar.update(len(pairs))

    def _learn(self) -> None:
        """From a sample with the shifts undone that lengths show, or a shifted corpus would teach nothing."""
        partners = np.arange(len(self._spool))
        for shift in self._shifts:
            partners[shift.start : shift.stop] = np.arange(shift.start, shift.stop) + shift.offset
        rows = np.random.default_rng(0).permutation(len(partners))
        rows = rows[(self._lengths[0][rows] > 0) & (self._lengths[1][partners[rows]] > 0)][:SAMPLE_PAIRS]
        sizes = (self._lengths[0][rows] + self._lengths[1][partners[rows]]).cumsum()
        rows = rows[: np.searchsorted(sizes, SAMPLE_CHARACTERS) + 1]
        pairs = zip(self._spool.pairs(rows), self._spool.pairs(partners[rows]), strict=True)
        sample = [(first[0], second[1]) for first, second in pairs]
        self._surface = Surface(sample)
        sample = self._mended(rows, sample)
        if not any(map(all, sample)):
            raise UsageError(f"{' and '.join(self._spool.names)}: no pair has text on both sides")

        some = np.searchsorted(sizes, SPELLING_CHARACTERS) + 1
        in_first = rows[:some] < [*self._spool.starts, len(partners)][1]
        self._languages = SideLanguages(sample[:some], in_first if in_first.any() else ~in_first)
        verdicts = self._judge_sides(sample)
        straight = zip(verdicts.straightened(sample), verdicts.reasons, strict=True)
        self._pairing = Pairing(
            list(dict.fromkeys(pair for pair, reason in straight if not reason)) or sample
        )
        if doubt := self._pairing.doubt:
            log.warning(f"{doubt}, so no pair is removed for its words")

    def _mended(self, rows: Sequence[int] | np.ndarray, pairs: list[Pair]) -> list[Pair]:
        left_out, mend = self._spool.left_out, self._surface.mended
        return [("", "") if row in left_out else mend(pair) for row, pair in zip(rows, pairs, strict=True)]

    def _judge_sides(self, pairs: list[Pair]) -> Verdicts:
        reasons, swapped = self._languages.judge(pairs)
        for index, (source, target) in enumerate(pairs):
            if not source or not target:
                reasons[index] = Reason.EMPTY_SIDE
            elif is_broken(source) or is_broken(target):
                reasons[index] = Reason.BROKEN_ENCODING
        return Verdicts(reasons, swapped)

    def _judge(self, pairs: list[Pair]) -> Verdicts:
        verdicts = self._judge_sides(pairs)
        straight, rows = verdicts.straightened(pairs), np.flatnonzero(verdicts.reasons == Reason.NONE)
        verdicts.reasons[rows[self._pairing.misaligned([straight[row] for row in rows])]] = Reason.MISALIGNED
        return verdicts

    def _realign(self) -> None:
        misaligned = self._reasons == Reason.MISALIGNED
        suspects = suspect_rows(misaligned, self._shifts)
        # Among many wrong pairs, one that passes is more likely lucky than sound, unless it is confirmed.
        doubted, broken = crowded_with(misaligned), np.zeros_like(misaligned)
        with progress_bar("realigning", len(suspects)) as bar:
            for corpus in np.split(suspects, np.searchsorted(suspects, self._spool.starts[1:])):
                for start in range(0, len(corpus), REALIGNED_AT_ONCE):
                    rows = corpus[start : start + REALIGNED_AT_ONCE]
                    pairs = Verdicts(self._reasons[rows], self._swapped[rows]).straightened(
                        self._mended(rows, self._spool.pairs(rows))
                    )
                    sources, targets = find_partners(pairs, self._pairing)
                    doubted[rows[sources[sources == targets]]] = False
                    sources, targets = sources[sources != targets], targets[sources != targets]
                    broken[rows[sources]] = broken[rows[targets]] = True
                    found = self._judge(
                        [(pairs[i][0], pairs[j][1]) for i, j in zip(sources, targets, strict=True)]
                    )
                    sound = (found.reasons == Reason.NONE) & ~found.swapped
                    self._partners[rows[sources[sound]]] = rows[targets[sound]]
                    bar.update(len(rows))
        self._reasons[(doubted | broken) & (self._reasons == Reason.NONE)] = Reason.MISALIGNED
        self._reasons[self._partners != np.arange(len(broken))] = Reason.NONE

    def _repaired(self, row: int, read: Pair) -> tuple[Pair, tuple[Mend, ...]]:
        mends: tuple[Mend, ...] = ()
        source, target = read
        if self._swapped[row]:
            source, target, mends = target, source, (Mend.SWAPPED,)
        if (partner := int(self._partners[row])) != row:
            target, mends = (
                self._spool.pairs([partner])[0][not self._swapped[partner]],
                (*mends, Mend.SHIFTED),
            )
        bare = self._surface.without_markup(source), self._surface.without_markup(target)
        pair = self._surface.in_usual_form(bare[0], 0), self._surface.in_usual_form(bare[1], 1)
        return pair, mends + (Mend.MARKUP,) * (bare != (source, target)) + (Mend.UNICODE_FORM,) * (
            pair != bare
        )
