"""Words and short phrases cut from the pairs, to be pairs of their own.

They keep the case that they have inside a sentence: a capital would cut a known word into unknown pieces.
"""

import numpy as np

from nmt.alignment.word_alignment import AlignedSide, AlignedSpans
from nmt.arrays.ragged import Ragged, ranges
from nmt.text.subwords import Subwords

BY_LENGTH = (1.0, 1.0, 0.25)  # the weights of phrases of one, two and three words
RARE_SHARE = 2e-4  # of spans: a word gains nothing by being rarer than this


class PhraseWriter:
    """For one side. Only a phrase's first word is encoded anew, and only once in a run."""

    def __init__(self, subwords: Subwords, words: list[str], tag: list[int]) -> None:
        self._subwords, self._words, self._tag = subwords, words, tag
        self._openings: dict[int, list[int]] = {}  # by rank

    def can_write(self, side: AlignedSide) -> np.ndarray:
        """A word that the table spells can be written anew, unless that would lose capitals of its own."""
        words = side.words
        return np.where(words.capital, words.spaced, side.ranks < len(self._words))[side.first]

    def write(self, text: Ragged, side: AlignedSide, chosen: np.ndarray) -> Ragged:
        (starts, ends), first = side.bounds(chosen), side.first[chosen]
        anew = ~side.words.capital[first]
        ranks, rows = np.unique(np.where(anew, side.ranks[first], -1), return_inverse=True)
        openings = self._encoded(ranks.tolist())
        starts = np.where(anew, side.words.ends[first], starts)
        firsts = np.stack([len(text.tokens) + openings.starts[rows], starts], axis=1)
        sizes = np.stack([openings.lengths[rows], ends - starts], axis=1)
        tokens = np.concatenate([text.tokens, openings.tokens])[ranges(firsts.ravel(), sizes.ravel())]
        return Ragged.packed(tokens, sizes.sum(axis=1))

    def _encoded(self, ranks: list[int]) -> Ragged:
        """The tag and each word. For -1, the tag alone."""
        new = [rank for rank in ranks if rank not in self._openings]
        words = [self._words[rank] if rank >= 0 else "" for rank in new]
        rows = self._subwords.encode_text(words)
        self._openings.update({rank: self._tag + row for rank, row in zip(new, rows, strict=True)})
        return Ragged.of([self._openings[rank] for rank in ranks])


def draw_phrases(
    spans: AlignedSpans, allowed: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Up to `count` spans that end in a content word. Those with a common first word give way."""
    source, first = spans.source, spans.source.ranks[spans.source.first]
    commonness = np.sqrt(np.maximum(np.bincount(first)[first], len(first) * RARE_SHARE))
    weights = (allowed & (spans.ends_in_content() | spans.ends_in_noun())) / commonness
    weights *= np.take(BY_LENGTH, source.last - source.first)
    candidates = np.flatnonzero(weights)
    waits = rng.standard_exponential(len(candidates)) / weights[candidates]
    return candidates[waits < np.partition(waits, count)[count]] if count < len(candidates) else candidates
