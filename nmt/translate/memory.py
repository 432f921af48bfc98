"""Translation memories: exact matches, and the closest fuzzy one."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import chain

import numpy as np

from nmt.text.normalising import canonical
from nmt.text.subwords import LINE_BREAKS
from nmt.text.words import UNSPACED, UNSPACED_CHARACTER
from nmt.translate.glossary import Glossary
from nmt.translate.results import MemoryMatch

LOWEST_SCORE = 50
MOST_POSTINGS, MOST_CANDIDATES = 20_000, 100  # that one line reads, and compares itself with
LONGEST_FUZZY = 2000  # characters; edit distance takes time in the square
UNIT_BITS = 26
MAX_UNITS = 1 << UNIT_BITS
BLOCK = 50_000  # units indexed at once
_END = "\0"  # of a unit; no normalised text holds it
_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")


class TranslationMemory:
    def __init__(self, units: dict[str, str]) -> None:
        self._units = units

    def exact(self, text: str) -> str | None:
        target = self._units.get(canonical(text))
        return target and LINE_BREAKS.sub(" ", target)

    def closest(self, text: str) -> MemoryMatch | None:
        """By edit distance, among the units that share most of the line's rarest words and pairs of words."""
        text = canonical(text)
        if text in self._units:
            return MemoryMatch(text, self._units[text], 100.0)
        if not 0 < len(text) <= LONGEST_FUZZY:
            return None
        sources, index = self._index
        features = np.unique(_features([text], 0))
        starts, ends = (np.searchsorted(index, features + np.uint64(past)) for past in (0, MAX_UNITS))
        rarest = np.argsort(ends - starts, kind="stable")
        rarest = rarest[ends[rarest] > starts[rarest]]
        read = rarest[: max(np.searchsorted((ends - starts)[rarest].cumsum(), MOST_POSTINGS), 1)]
        if not len(read):
            return None
        postings = np.concatenate([index[starts[at] : ends[at]][:MOST_POSTINGS] for at in read])
        units, shared = np.unique(postings & np.uint64(MAX_UNITS - 1), return_counts=True)
        candidates = [
            sources[unit] for unit in units[np.argsort(-shared, kind="stable")[:MOST_CANDIDATES]].tolist()
        ]
        from rapidfuzz import process  # here, to keep it out of start-up
        from rapidfuzz.distance import Levenshtein

        best = process.extractOne(
            text, candidates, scorer=Levenshtein.normalized_similarity, score_cutoff=LOWEST_SCORE / 100
        )
        return (
            MemoryMatch(best[0], self._units[best[0]], min(round(100 * best[1], 1), 99.9)) if best else None
        )

    @cached_property
    def _index(self) -> tuple[list[str], np.ndarray]:
        """Sorted numbers that each hold a feature's hash above the number of a unit that has it."""
        sources = list(self._units)
        index = np.concatenate(
            [_features(sources[at : at + BLOCK], at) for at in range(0, len(sources), BLOCK)]
        )
        index.sort()
        return sources, index


# For a line's tag, the glossary and the memory of its languages.
Resources = Callable[..., tuple[Glossary | None, TranslationMemory | None]]


def _features(texts: Iterable[str], first_unit: int) -> np.ndarray:
    text = f" {_END} ".join(chain(texts, [""])).lower()
    for mark in ".,!?:;":
        text = text.replace(mark, " ")
    if UNSPACED_CHARACTER.search(text):
        text = _UNSPACED_RUN.sub(lambda run: f" {' '.join(run[0])} ", text)
    words = text.split()
    hashes = np.fromiter(map(hash, words), np.int64, len(words))
    real = hashes != hash(_END)
    units = ((~real).cumsum() + first_unit).astype(np.uint64)
    singles = hashes.view(np.uint64)
    pairs, paired = singles[:-1] * np.uint64(0x9E3779B97F4A7C15) + singles[1:], real[:-1] & real[1:]
    features = np.concatenate([singles[real], pairs[paired]]) >> np.uint64(UNIT_BITS) << np.uint64(UNIT_BITS)
    return features | np.concatenate([units[real], units[:-1][paired]])
