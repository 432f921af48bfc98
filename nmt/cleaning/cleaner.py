"""Judges every pair of some corpora, mends what is certain, and gives each one's outcome in order."""

from collections.abc import Callable, Iterator
from itertools import compress
from operator import ne
from typing import NamedTuple

import numpy as np

from nmt.alignment.pair_scoring import Pairing
from nmt.cleaning.languages import SideLanguages, Verdicts, turned
from nmt.cleaning.line_filters import Surface, is_broken
from nmt.cleaning.reasons import Mend, Reason
from nmt.cleaning.row_store import RowStore
from nmt.cleaning.shifts import crowded_with, find_partners, find_shifts, suspect_rows
from nmt.errors import UsageError
from nmt.formats.reader import Pair
from nmt.system.terminal import pairs_bar
from nmt.text.units import are_terms

SAMPLE_PAIRS, SAMPLE_CHARACTERS = 40_000, 2_000_000  # for the word table
SPELLING_CHARACTERS = 1_000_000  # of those, for the character models
REALIGNED_AT_ONCE = 20_000
CORPUS_SAMPLE = 300  # pairs that tell a corpus's direction, and whether it is a list of terms


class Outcome(NamedTuple):
    corpus: int
    file: str
    line: int
    pair: Pair  # as mended, if it is kept; else as it was read
    removed: str  # the reason; empty for a pair that is kept
    mends: tuple[Mend, ...] = ()
    is_leftover: bool = False  # the target of a row whose source is kept with another target
    is_left_out: bool = False  # by the reader, which has counted it


class Cleaner:
    def __init__(self, store: RowStore) -> None:
        self._store = store
        self._reasons = np.zeros(len(store), np.uint8)
        self._swapped = np.zeros(len(store), bool)
        self._partners = np.arange(len(store))  # the row that holds each source's target
        self._hashes = np.zeros(len(store), np.int64)  # of each pair as it would be kept
        self._are_sentences = np.ones(len(store), bool)  # terms cannot show by their words that they fit
        self._needs_mending = np.ones(len(store), bool)
        self._shifts = find_shifts(*store.lengths())
        drawn, partners = self._learn_languages()
        self._judge_all_sides()
        self._learn_pairing(drawn, partners)
        for rows, read in store.blocks("scoring"):
            pairs = self._mended(np.arange(rows.start, rows.stop), read)
            self._mark_misaligned(pairs, self._reasons[rows], self._are_sentences[rows])
        self._realign()

    def outcomes(self, is_excluded: Callable[[Pair], bool], apart: bool = False) -> Iterator[Outcome]:
        """Corpora that stay `apart` may repeat each other, since each has its own weight."""
        store, partners = self._store, self._partners
        reasons, used = self._with_duplicates(apart), np.zeros(len(store), bool)
        used[partners[partners != np.arange(len(store))]] = True
        for rows, pairs in store.blocks("writing"):
            for row, (read, reason) in enumerate(zip(pairs, reasons[rows].tolist(), strict=True), rows.start):
                place, (pair, mends) = store.place(row), self._repaired(row, read)
                if reason or is_excluded(pair) or mends and is_excluded(read):
                    words = store.left_out.get(row) or Reason(reason or Reason.EXCLUDED).words
                    yield Outcome(*place, read, words, is_left_out=row in store.left_out)
                    continue
                yield Outcome(*place, pair, "", mends)
                if Mend.SHIFTED in mends and not used[row] and (target := read[not self._swapped[row]]):
                    yield Outcome(*place, ("", target), Reason.MISALIGNED.words, is_leftover=True)

    def _with_duplicates(self, apart: bool) -> np.ndarray:
        reasons, rows = self._reasons.copy(), np.flatnonzero(self._reasons == Reason.NONE)
        keys = self._hashes[rows] + np.searchsorted(self._store.starts, rows, side="right") * apart
        reasons[np.delete(rows, np.unique(keys, return_index=True)[1])] = Reason.DUPLICATE
        return reasons

    def _learn_languages(self) -> tuple[np.ndarray, np.ndarray]:
        """Returns the rows of a sample, and those of their targets once the shifts are undone that lengths
        show, or a shifted corpus would teach nothing."""
        store, lengths = self._store, self._store.lengths()
        corpora = list(map(slice, store.starts, [*store.starts[1:], len(store)]))
        heads = [store.sample(rows, CORPUS_SAMPLE) for rows in corpora]
        for rows, head in zip(corpora, heads, strict=True):
            self._are_sentences[rows] = not are_terms(head)
        partners = self._partners.copy()
        for shift in self._shifts:
            partners[shift.start : shift.stop] += shift.offset
        drawn = np.random.default_rng(0).permutation(len(store))
        drawn = drawn[(lengths[0][drawn] > 0) & (lengths[1][partners[drawn]] > 0)]
        drawn = drawn[np.argsort(~self._are_sentences[drawn], kind="stable")][:SAMPLE_PAIRS]
        sizes = (lengths[0][drawn] + lengths[1][partners[drawn]]).cumsum()
        some = drawn[: np.searchsorted(sizes, SPELLING_CHARACTERS) + 1]
        sample = store.pairs(some, partners[some])
        self._surface = Surface(sample)
        sample = self._mended(some, sample)
        if not any(map(all, sample)):
            raise UsageError(f"{' and '.join(store.names)}: no pair has text on both sides")

        in_first = some < corpora[0].stop
        self.languages = SideLanguages(sample, in_first if in_first.any() else ~in_first)
        for rows, head in zip(corpora[1:], heads[1:], strict=True):
            self._swapped[rows] = self.languages.are_backwards(head)
        drawn = drawn[: np.searchsorted(sizes, SAMPLE_CHARACTERS) + 1]
        return drawn, partners[drawn]

    def _judge_all_sides(self) -> None:
        for rows, read in self._store.blocks("checking"):
            pairs = self._mended(np.arange(rows.start, rows.stop), read)
            self._needs_mending[rows] = list(map(ne, pairs, read))
            self._reasons[rows], swapped = self._judge_sides(pairs)
            self._swapped[rows] ^= swapped
            self._hashes[rows] = list(map(hash, turned(pairs, swapped)))

    def _learn_pairing(self, rows: np.ndarray, partners: np.ndarray) -> None:
        chosen = np.ones(len(rows), bool)
        for better in self._are_sentences[rows], (self._reasons[rows] | self._reasons[partners]) == 0:
            chosen = chosen & better if (chosen & better).any() else chosen
        sample = self._mended(rows[chosen], self._store.pairs(rows[chosen], partners[chosen]))
        self.pairing = Pairing(list(dict.fromkeys(sample)))

    def _mended(self, rows: np.ndarray, pairs: list[Pair]) -> list[Pair]:
        """And turned round, as far as that is known."""
        pairs = turned(pairs, self._swapped[rows])
        for at in np.flatnonzero(self._needs_mending[rows]).tolist():
            pairs[at] = ("", "") if rows[at] in self._store.left_out else self._surface.mended(pairs[at])[0]
        return pairs

    def _judge_sides(self, pairs: list[Pair]) -> Verdicts:
        reasons, swapped = self.languages.judge(pairs)
        for index, (source, target) in enumerate(pairs):
            if not source or not target:
                reasons[index] = Reason.EMPTY_SIDE
            elif is_broken(source) or is_broken(target):
                reasons[index] = Reason.BROKEN_ENCODING
        return Verdicts(reasons, swapped)

    def _mark_misaligned(self, pairs: list[Pair], reasons: np.ndarray, among: np.ndarray) -> None:
        rows = np.flatnonzero((reasons == Reason.NONE) & among)
        reasons[rows[self.pairing.misaligned([pairs[row] for row in rows.tolist()])]] = Reason.MISALIGNED

    def _realign(self) -> None:
        misaligned = self._reasons == Reason.MISALIGNED
        suspects = suspect_rows(misaligned, self._shifts)
        suspects = suspects[self._are_sentences[suspects]]
        # Among many wrong pairs, one that passes is more likely lucky than sound, unless it is confirmed.
        doubted, broken = crowded_with(misaligned), np.zeros_like(misaligned)
        with pairs_bar("realigning", len(suspects)) as bar:
            for corpus in np.split(suspects, np.searchsorted(suspects, self._store.starts[1:])):
                for start in range(0, len(corpus), REALIGNED_AT_ONCE):
                    rows = corpus[start : start + REALIGNED_AT_ONCE]
                    pairs = self._mended(rows, self._store.pairs(rows))
                    sources, targets = find_partners(pairs, self.pairing)
                    doubted[rows[sources[sources == targets]]] = False
                    sources, targets = sources[sources != targets], targets[sources != targets]
                    broken[rows[sources]] = broken[rows[targets]] = True
                    pairs = [(pairs[i][0], pairs[j][1]) for i, j in zip(sources, targets, strict=True)]
                    found = self._judge_sides(pairs)
                    self._mark_misaligned(pairs, found.reasons, ~found.swapped)
                    sound = (found.reasons == Reason.NONE) & ~found.swapped
                    self._partners[rows[sources[sound]]] = rows[targets[sound]]
                    self._hashes[rows[sources[sound]]] = list(map(hash, compress(pairs, sound)))
                    bar.update(len(rows))
        self._reasons[(doubted | broken) & (self._reasons == Reason.NONE)] = Reason.MISALIGNED
        self._reasons[self._partners != np.arange(len(broken))] = Reason.NONE

    def _repaired(self, row: int, read: Pair) -> tuple[Pair, tuple[Mend, ...]]:
        if not (self._needs_mending[row] or self._swapped[row]) and self._partners[row] == row:
            return read, ()
        (source, target), moves = read, []
        if self._swapped[row]:
            source, target = target, source
            moves.append(Mend.SWAPPED)
        if (partner := self._partners[row]) != row:
            target = self._store.pairs(np.array([partner]))[0][not self._swapped[partner]]
            moves.append(Mend.SHIFTED)
        pair, mends = self._surface.mended((source, target))
        return pair, (*moves, *mends)
