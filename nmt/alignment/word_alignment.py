"""Aligns the words of many pairs at once by the word table, and finds the spans that translate each other."""

from typing import NamedTuple

import numpy as np

from nmt.alignment.ibm_model import diagonal_prior
from nmt.alignment.word_spans import WordFinder, WordSpans, hash_spellings
from nmt.alignment.word_table import FUNCTION_WORDS, WordTable
from nmt.arrays.ragged import Ragged, look_up, ranges

LONGEST_SPAN = 3  # source words; the target may have one more
LIKELY = 0.1  # the probability that lets a word take its best partner
CANDIDATES = 4  # translations of a source word that are looked for


class AlignedSide(NamedTuple):
    """One side of some spans, each from its first word to its last."""

    words: WordSpans
    ranks: np.ndarray  # of each word among the table's, the commonest first
    first: np.ndarray
    last: np.ndarray

    def bounds(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where the chosen spans start and end, in tokens."""
        return self.words.starts[self.first[chosen]], self.words.ends[self.last[chosen]]

    def ends_in_noun(self) -> np.ndarray:
        """As far as a capital tells, which the start of a sentence does not explain."""
        inner = np.diff(self.words.sentences, prepend=-1) == 0
        return (self.words.capital & inner)[self.last]


class AlignedSpans(NamedTuple):
    """Consistent spans: no word inside is linked to a word outside (Koehn, Och and Marcu 2003)."""

    pairs: np.ndarray
    source: AlignedSide
    target: AlignedSide

    def ends_in_content(self) -> np.ndarray:
        return np.minimum(*(side.ranks[side.last] for side in (self.source, self.target))) >= FUNCTION_WORDS

    def ends_in_noun(self) -> np.ndarray:
        return self.source.ends_in_noun() | self.target.ends_in_noun()


class _Ranks:
    """From a word's hash to its place in the table; a word that is not there comes after all others."""

    def __init__(self, words: list[str]) -> None:
        hashes = hash_spellings([word.encode() for word in words])
        order = np.argsort(hashes, kind="stable")
        self._hashes, self._ranks = hashes[order], np.append(order, len(words))

    def __call__(self, hashes: np.ndarray) -> np.ndarray:
        return self._ranks[look_up(self._hashes, hashes)]


class Aligner:
    def __init__(self, table: WordTable, finders: tuple[WordFinder, WordFinder]) -> None:
        self._finders, self._ranks = finders, (_Ranks(table.source_words), _Ranks(table.target_words))
        forward, backward = table.forward.astype(np.float32), table.backward.astype(np.float32)
        likely = np.flatnonzero((np.maximum(forward, backward) >= LIKELY) & (forward >= LIKELY / 4))
        sources = table.sources[likely]
        likely = likely[np.arange(len(likely)) - np.searchsorted(sources, sources) < CANDIDATES]
        self._sizes = np.bincount(table.sources[likely], minlength=len(table.source_words) + 1)
        self._firsts = self._sizes.cumsum() - self._sizes
        self._hashes = hash_spellings([word.encode() for word in table.target_words])[table.targets[likely]]
        # The last entry is a word's own spelling, which translates it for certain.
        self._forward, self._backward = np.append(forward[likely], 1), np.append(backward[likely], 1)

    def spans(self, source: Ragged, target: Ragged, tag_length: int) -> AlignedSpans:
        words = self._finders[0].find(source, tag_length), self._finders[1].find(target)
        ranks = [rank(side.hashes) for rank, side in zip(self._ranks, words, strict=True)]
        links = self._links(*words, ranks[0])
        first, last, low, high = _consistent_spans(*words, *links)
        return AlignedSpans(
            words[0].sentences[first],
            AlignedSide(words[0], ranks[0], first, last),
            AlignedSide(words[1], ranks[1], low, high),
        )

    def _links(
        self, source: WordSpans, target: WordSpans, ranks: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each word's link to its best partner, if that is likely: source words and target words."""
        own, sizes = np.arange(len(ranks)), self._sizes[ranks]
        entries = ranges(self._firsts[ranks], sizes)
        left = np.concatenate([np.repeat(own, sizes), own])
        sought = _keys(source.sentences[left], np.concatenate([self._hashes[entries], source.hashes]))
        entries = np.concatenate([entries, np.full(len(own), -1)])

        keys = _keys(target.sentences, target.hashes)
        order = np.argsort(keys, kind="stable")
        keys, firsts, counts = np.unique(keys[order], return_index=True, return_counts=True)
        places = look_up(keys, sought)
        found = np.flatnonzero(places >= 0)
        places = places[found]
        right, found = order[ranges(firsts[places], counts[places])], np.repeat(found, counts[places])
        left, forward, backward = left[found], self._forward[entries[found]], self._backward[entries[found]]

        scores = (forward + backward) * diagonal_prior(_places(source)[left], _places(target)[right])
        linked = _is_best(right, scores) & (forward >= LIKELY) | _is_best(left, scores) & (backward >= LIKELY)
        linked &= source.plain[left] & target.plain[right]
        return left[linked], right[linked]


def _keys(sentences: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    return sentences << 36 | (hashes >> np.uint64(28)).astype(np.int64)


def _places(words: WordSpans) -> np.ndarray:
    along = np.arange(len(words.starts)) - words.offsets[words.sentences] + 0.5
    return along / np.diff(words.offsets)[words.sentences]


def _is_best(words: np.ndarray, scores: np.ndarray) -> np.ndarray:
    best = np.zeros(words.max(initial=0) + 1, scores.dtype)
    np.maximum.at(best, words, scores)
    return scores == best[words]


def _consistent_spans(
    source: WordSpans, target: WordSpans, left: np.ndarray, right: np.ndarray
) -> np.ndarray:
    """(4, N): the first and last source word, and the first and last target word."""
    size = len(source.starts)
    lowest, highest = np.full(size, len(target.starts)), np.full(size, -1)
    np.minimum.at(lowest, left, right)
    np.maximum.at(highest, left, right)
    sides = _LinkedWords(source, left), _LinkedWords(target, right)
    first = np.flatnonzero(highest >= 0)
    low, high, spans = lowest[first], highest[first], []
    for length in range(LONGEST_SPAN):
        last = first + length
        low, high = np.minimum(low, lowest[last]), np.maximum(high, highest[last])
        whole = sides[0].stands_apart(first, last) & sides[1].stands_apart(low, high)
        closed = (sides[0].links(first, last) == sides[1].links(low, high)) & (high - low <= LONGEST_SPAN)
        spans.append(np.stack([first, last, low, high]).compress(whole & closed, axis=1))
        longer = sides[0].joined[last + 1]
        first, low, high = first[longer], low[longer], high[longer]
    return np.concatenate(spans, axis=1)


class _LinkedWords:
    """What one side's words and links tell of a span, from its first and last word."""

    def __init__(self, words: WordSpans, linked: np.ndarray) -> None:
        counts = np.bincount(linked, minlength=len(words.starts))
        self._links = np.append(0, counts.cumsum())
        gaps = np.where(np.diff(words.sentences) == 0, words.starts[1:] - words.ends[:-1], -1)
        hyphenated = (gaps == 1) & words.hyphenated[1:]
        touching, both = (gaps == 0) | hyphenated, (counts[1:] > 0) & (counts[:-1] > 0)
        # These are of the border before each word. An unlinked neighbour may be part of the translation.
        self.joined, self._tied = np.zeros((2, len(counts) + 1), bool)
        self.joined[1:-1], self._tied[1:-1] = touching & both, hyphenated | touching & ~both
        self._breaks = np.cumsum(~self.joined)

    def links(self, first: np.ndarray, last: np.ndarray) -> np.ndarray:
        return self._links[last + 1] - self._links[first]

    def stands_apart(self, first: np.ndarray, last: np.ndarray) -> np.ndarray:
        return (self._breaks[first] == self._breaks[last]) & ~self._tied[first] & ~self._tied[last + 1]
