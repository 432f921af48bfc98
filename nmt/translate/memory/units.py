"""One memory's units, and an index that finds the closest to a line."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import regex
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from nmt.arrays.ragged import MULTIPLIER
from nmt.spans import parser, patterns
from nmt.spans.kinds import Kind
from nmt.text.normalising import canonical
from nmt.text.numbers import COMPACT_NUMBER
from nmt.text.subwords import LINE_BREAKS
from nmt.text.words import UNSPACED, UNSPACED_CHARACTER

MOST_POSTINGS, MOST_CANDIDATES = 4_000, 50  # that one line reads, and compares itself with
LONGEST_FUZZY = 2000  # characters; edit distance takes time in the square
UNIT_BITS = 26
MAX_UNITS = 1 << UNIT_BITS
BLOCK = 50_000  # units indexed at once
_END = "\0"  # of a unit; no normalised text holds it
_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
_NO_WORD = regex.compile(r"[^\w\0]+")


class Unit(NamedTuple):
    source: str
    target: str
    likeness: float = 1.0  # of its source's words to the line's


class TranslationMemory:
    def __init__(self, units: dict[str, str], dates: Mapping[str, str] | None = None) -> None:
        """Both are by canonical source, and the newest unit comes last."""
        self._units, self.dates = units, dates or {}

    def __len__(self) -> int:
        return len(self._units)

    def exact(self, text: str) -> Unit | None:
        return self._unit(source) if (source := canonical(text)) in self._units else None

    def _unit(self, source: str, likeness: float = 1.0) -> Unit:
        return Unit(source, LINE_BREAKS.sub(" ", self._units[source]), likeness)

    def closest(self, text: str, least: float) -> Unit | None:
        """By edit distance, among the units that share most of the line's rarest words and pairs of words."""
        text = canonical(text)
        if len(text) > LONGEST_FUZZY or not (words := _words_only([text])[0]).strip("0 "):
            return None
        sources, wordings, _ = self._index
        units = self._sharing_most(np.unique(_features([words], 0)))
        likeness = Levenshtein.normalized_similarity
        found = process.extract(
            words, [wordings[unit] for unit in units], scorer=likeness, score_cutoff=least
        )
        best = [sources[units[at]] for _, score, at in found if score == found[0][1]]
        return self._unit(max(best, key=lambda source: likeness(text, source)), found[0][1]) if best else None

    def _sharing_most(self, features: np.ndarray) -> list[int]:
        """Among equals, the newest come first."""
        index = self._index[2]
        starts, ends = (np.searchsorted(index, features + np.uint64(past)) for past in (0, MAX_UNITS))
        rarest = np.argsort(ends - starts, kind="stable")
        rarest = rarest[ends[rarest] > starts[rarest]]
        read = rarest[: max(np.searchsorted((ends - starts)[rarest].cumsum(), MOST_POSTINGS), 1)]
        postings = np.concatenate(
            [index[:0], *(index[starts[at] : ends[at]][-MOST_POSTINGS:] for at in read)]
        )
        units, shared = np.unique((postings & np.uint64(MAX_UNITS - 1)).astype(np.int32), return_counts=True)
        return (np.sort(shared << UNIT_BITS | units)[: -MOST_CANDIDATES - 1 : -1] & MAX_UNITS - 1).tolist()

    def newest_with(self, word: str) -> Unit | None:
        sources, _, index = self._index
        last = _hashed(_words_only([word])) | np.uint64(MAX_UNITS - 1)
        found = index[: np.searchsorted(index, last[0], "right")][-1:]
        is_there = (found | np.uint64(MAX_UNITS - 1) == last).any()
        return self._unit(sources[int(found[0]) % MAX_UNITS]) if is_there else None

    @cached_property
    def _index(self) -> tuple[list[str], list[str], np.ndarray]:
        """The last is sorted numbers that each hold a feature's hash above a unit that has it."""
        sources, wordings = [source for source in self._units if len(source) <= LONGEST_FUZZY], []
        features = [np.zeros(0, np.uint64)]
        for at in range(0, len(sources), BLOCK):
            wordings += _words_only(sources[at : at + BLOCK])
            features.append(_features(wordings[at:], at))
        index = np.concatenate(features)
        index.sort()
        return sources, wordings, index


def _words_only(texts: Sequence[str]) -> list[str]:
    """Without case, markup and punctuation, and with a zero for each literal."""
    marked = patterns.MAY_HAVE_MARKUP.search
    text = _END.join([_without_markup(text) if marked(text) else text for text in texts]).lower()
    return [words.strip() for words in _NO_WORD.sub(" ", COMPACT_NUMBER.sub("0", text)).split(_END)]


def _without_markup(text: str) -> str:
    for start, end, span in reversed(parser.find(text, [parser.markup])):
        text = text[:start] + {Kind.PLACEHOLDER: " 0 ", Kind.KEY: ""}.get(span.kind, " ") + text[end:]
    return text


def _hashed(words: Sequence[str]) -> np.ndarray:
    return np.fromiter(map(hash, words), np.int64, len(words)).view(np.uint64)


def _features(wordings: Sequence[str], first_unit: int) -> np.ndarray:
    """Each word, and each two together. A line's ends count as words there, which tells short ones apart."""
    text = f" {_END} ".join(["", *wordings, ""])
    if UNSPACED_CHARACTER.search(text):
        text = _UNSPACED_RUN.sub(lambda run: f" {' '.join(run[0])} ", text)
    singles = _hashed(text.split())
    real = singles != singles[0]
    units = ((~real).cumsum() + first_unit - 1).astype(np.uint64)
    pairs = singles[:-1] * MULTIPLIER + singles[1:]
    features = np.concatenate([singles[real], pairs]) >> np.uint64(UNIT_BITS) << np.uint64(UNIT_BITS)
    return features | np.concatenate([units[real], units[:-1]])
