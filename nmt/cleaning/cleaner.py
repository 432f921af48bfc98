"""Judges every pair of some corpora, mends what is certain, and gives each one's outcome in order."""

import io
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from nmt.alignment.pair_scoring import Pairing
from nmt.cleaning.languages import SideLanguages, Verdicts
from nmt.cleaning.line_filters import Surface, is_broken, spelling_key
from nmt.cleaning.reasons import Mend, Reason
from nmt.cleaning.row_store import RowStore
from nmt.cleaning.shifts import crowded_with, find_partners, find_shifts, suspect_rows
from nmt.corpus.survey import pairs_bar
from nmt.errors import UsageError
from nmt.formats.reader import Numbered, Pair

SAMPLE_PAIRS, SAMPLE_CHARACTERS = 40_000, 4_000_000  # for the word table
SPELLING_CHARACTERS = 1_000_000  # of those, for the character models
REALIGNED_AT_ONCE = 20_000


class Outcome(NamedTuple):
    file: str
    line: int
    pair: Pair  # as mended, if it is kept; else as it was read
    removed: str  # the reason; empty for a pair that is kept
    mends: tuple[Mend, ...] = ()
    offset: int = 0  # of the row that its target came from
    is_leftover: bool = False  # the target of a row whose source is kept with another target

    @property
    def faults(self) -> tuple[str, ...]:
        """Why it is removed, or what was mended. A leftover's fault is counted with its source."""
        return (self.removed,) if self.removed and not self.is_leftover else self.mends


class Cleaner:
    def __init__(self, store: RowStore, quiet: bool = False) -> None:
        self._store, self._progress = store, partial(pairs_bar, quiet=quiet)
        self._lengths = store.lengths()
        self._shifts = find_shifts(*self._lengths)
        self._reasons = np.zeros(len(store), np.uint8)
        self._swapped = np.zeros(len(store), bool)
        self._partners = np.arange(len(store))  # the row that holds each source's target
        self._learn()
        with self._progress("scoring", len(store)) as bar:
            for rows, pairs in store.blocks():
                mended = self._mended(range(rows.start, rows.stop), pairs)
                self._reasons[rows], self._swapped[rows] = self._judge(mended)
                bar.update(len(pairs))
        self._realign()

    @classmethod
    def of_corpora(cls, corpora: Iterable[tuple[str, Iterable[Numbered]]]) -> Self:
        """Quietly and in memory, given each corpus's name and its pairs with their lines."""
        store = RowStore(io.BytesIO())
        for name, rows in corpora:
            store.begin_corpus(name)
            for line, pair in rows:
                store.add(line, pair)
        return cls(store, quiet=True)

    def outcomes(self, excluded: Collection[str] = ()) -> Iterator[Outcome]:
        """`excluded` holds the `spelling_key` of each sentence that no kept pair may have."""
        used = np.zeros(len(self._store), bool)
        used[self._partners[self._partners != np.arange(len(used))]] = True
        seen: set[int] = set()
        with self._progress("writing", len(self._store)) as bar:
            for rows, pairs in self._store.blocks():
                for row, read in enumerate(pairs, rows.start):
                    file, line = self._store.place(row)
                    pair, mends = self._repaired(row, read)
                    if reason := Reason(self._reasons[row]) or _repetition(pair, excluded, seen):
                        yield Outcome(file, line, read, self._store.left_out.get(row, reason.words))
                        continue
                    seen.add(hash(pair))
                    yield Outcome(file, line, pair, "", mends, int(self._partners[row]) - row)
                    if Mend.SHIFTED in mends and not used[row] and (target := read[not self._swapped[row]]):
                        yield Outcome(file, line, ("", target), Reason.MISALIGNED.words, is_leftover=True)
                bar.update(len(pairs))

    def _learn(self) -> None:
        """From a sample with the shifts undone that lengths show, or a shifted corpus would teach nothing."""
        partners = np.arange(len(self._store))
        for shift in self._shifts:
            partners[shift.start : shift.stop] = np.arange(shift.start, shift.stop) + shift.offset
        rows = np.random.default_rng(0).permutation(len(partners))
        rows = rows[(self._lengths[0][rows] > 0) & (self._lengths[1][partners[rows]] > 0)][:SAMPLE_PAIRS]
        sizes = (self._lengths[0][rows] + self._lengths[1][partners[rows]]).cumsum()
        rows = rows[: np.searchsorted(sizes, SAMPLE_CHARACTERS) + 1]
        pairs = zip(self._store.pairs(rows), self._store.pairs(partners[rows]), strict=True)
        sample = [(first[0], second[1]) for first, second in pairs]
        self._surface = Surface(sample)
        sample = self._mended(rows, sample)
        if not any(map(all, sample)):
            raise UsageError(f"{' and '.join(self._store.names)}: no pair has text on both sides")

        some = np.searchsorted(sizes, SPELLING_CHARACTERS) + 1
        in_first = rows[:some] < [*self._store.starts, len(partners)][1]
        self._languages = SideLanguages(sample[:some], in_first if in_first.any() else ~in_first)
        verdicts = self._judge_sides(sample)
        straight = zip(verdicts.straightened(sample), verdicts.reasons, strict=True)
        self.pairing = Pairing(list(dict.fromkeys(pair for pair, reason in straight if not reason)) or sample)

    def _mended(self, rows: Sequence[int] | np.ndarray, pairs: list[Pair]) -> list[Pair]:
        left_out, mend = self._store.left_out, self._surface.mended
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
        verdicts.reasons[rows[self.pairing.misaligned([straight[row] for row in rows])]] = Reason.MISALIGNED
        return verdicts

    def _realign(self) -> None:
        misaligned = self._reasons == Reason.MISALIGNED
        suspects = suspect_rows(misaligned, self._shifts)
        # Among many wrong pairs, one that passes is more likely lucky than sound, unless it is confirmed.
        doubted, broken = crowded_with(misaligned), np.zeros_like(misaligned)
        with self._progress("realigning", len(suspects)) as bar:
            for corpus in np.split(suspects, np.searchsorted(suspects, self._store.starts[1:])):
                for start in range(0, len(corpus), REALIGNED_AT_ONCE):
                    rows = corpus[start : start + REALIGNED_AT_ONCE]
                    pairs = Verdicts(self._reasons[rows], self._swapped[rows]).straightened(
                        self._mended(rows, self._store.pairs(rows))
                    )
                    sources, targets = find_partners(pairs, self.pairing)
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
        (source, target), mends = read, []
        if self._swapped[row]:
            source, target = target, source
            mends.append(Mend.SWAPPED)
        if (partner := int(self._partners[row])) != row:
            target = self._store.pairs([partner])[0][not self._swapped[partner]]
            mends.append(Mend.SHIFTED)
        bare = self._surface.without_markup(source), self._surface.without_markup(target)
        if bare != (source, target):
            mends.append(Mend.MARKUP)
        if (pair := self._surface.in_usual_form(bare)) != bare:
            mends.append(Mend.UNICODE_FORM)
        return pair, tuple(mends)


def _repetition(pair: Pair, excluded: Collection[str], seen: set[int]) -> Reason:
    if excluded and any(spelling_key(side) in excluded for side in pair):
        return Reason.EXCLUDED
    return Reason.DUPLICATE if hash(pair) in seen else Reason.NONE
