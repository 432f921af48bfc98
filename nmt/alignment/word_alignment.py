"""Aligns the words of many pairs at once by the word table, and finds the spans that translate each other."""

from typing import NamedTuple

import numpy as np

from nmt.alignment.ibm_model import diagonal_prior
from nmt.alignment.word_spans import WordFinder, WordSpans, hash_spellings
from nmt.alignment.word_table import FUNCTION_WORDS, WordTable
from nmt.arrays.ragged import Ragged, look_up, ranges, span_sums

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
        start, end, low, high = _separable_spans(*words, *self._links(*words, ranks[0]))
        return AlignedSpans(
            words[0].sentences[start],
            AlignedSide(words[0], ranks[0], start, end - 1),
            AlignedSide(words[1], ranks[1], low, high - 1),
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


def consistent_spans(
    left: np.ndarray, right: np.ndarray, joined: np.ndarray, target_words: int, longest: int
) -> np.ndarray:
    """(4, N): the start and end on each side of the spans in which no word is linked to a word outside.

    A span has up to `longest` source words, each `joined` to the one before. A last False closes `joined`.
    """
    size = len(joined) - 1
    lowest, highest = np.full(size, target_words), np.zeros(size, np.int64)
    np.minimum.at(lowest, left, right)
    np.maximum.at(highest, left, right + 1)
    of_source, of_target = np.bincount(left, minlength=size), np.bincount(right, minlength=target_words)
    start, low, high, found = np.arange(size), lowest, highest, []
    for length in range(1, longest + 1):
        end = start + length
        low, high = np.minimum(low, lowest[end - 1]), np.maximum(high, highest[end - 1])
        closed = (high > low) & (span_sums(of_source, start, end) == span_sums(of_target, low, high))
        found.append(np.stack([start, end, low, high]).compress(closed, axis=1))
        longer = np.flatnonzero(joined[end])
        start, low, high = start[longer], low[longer], high[longer]
    return np.concatenate(found, axis=1)


def _separable_spans(source: WordSpans, target: WordSpans, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The consistent spans that are unbroken, and can be cut out of both sentences."""
    (joined, tied), (target_joined, target_tied) = _borders(source, left), _borders(target, right)
    start, end, low, high = spans = consistent_spans(left, right, joined, len(target.starts), LONGEST_SPAN)
    is_whole = (span_sums(~target_joined, low + 1, high) == 0) & (high - low <= LONGEST_SPAN + 1)
    return spans.compress(
        is_whole & ~(tied[start] | tied[end] | target_tied[low] | target_tied[high]), axis=1
    )


def _borders(words: WordSpans, linked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the border before each word and after the last: whether a span may cross it, and must not end there.

    An unlinked neighbour may be part of the translation.
    """
    has_link = np.bincount(linked, minlength=len(words.starts)) > 0
    gaps = np.where(np.diff(words.sentences) == 0, words.starts[1:] - words.ends[:-1], -1)
    hyphenated = (gaps == 1) & words.hyphenated[1:]
    touching, both = (gaps == 0) | hyphenated, has_link[1:] & has_link[:-1]
    joined, tied = np.zeros((2, len(has_link) + 1), bool)
    joined[1:-1], tied[1:-1] = touching & both, hyphenated | touching & ~both
    return joined, tied
