"""Translation memories: exact matches, and the closest fuzzy one."""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from nmt.data.corpora import corpora_at
from nmt.data.formats import format_of
from nmt.data.formats.sides import ReadOptions
from nmt.errors import UsageError
from nmt.text.languages import closeness, language_in_name
from nmt.text.normalising import canonical
from nmt.text.subwords import LINE_BREAKS
from nmt.text.words import UNSPACED, UNSPACED_CHARACTER
from nmt.translate.results import MemoryMatch

log = logging.getLogger(__name__)

ONE_SIDED = (None, "sgml", "subtitles")  # formats
LOWEST_SCORE = 50
MOST_POSTINGS, MOST_CANDIDATES = 20_000, 100  # that one line reads, and compares itself with
LONGEST_FUZZY = 2000  # characters; edit distance takes time in the square
UNIT_BITS = 26
MAX_UNITS = 1 << UNIT_BITS
BLOCK = 50_000  # units indexed at once
_END = "\0"  # of a unit; no normalised text holds it
_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")


def read_memory(paths: Sequence[Path], options: ReadOptions) -> "TranslationMemory":
    """Of a source's several translations, the first is used."""
    units: dict[str, str] = {}
    options = replace(options, for_model=True)
    for corpus in (each for path in paths for each in corpora_at(_with_partner(path, options), options)):
        text, before, read = corpus.open(options.usual_langs), len(units), 0
        for source, target in text.pairs:
            if source and target:
                units.setdefault(canonical(source), target)
                read += 1
        if not read:
            raise UsageError(f"{corpus.name} holds no pair with text on both sides (read as: {text.layout})")
        if len(units) > MAX_UNITS:
            raise UsageError(f"{corpus.name} takes the memory past the limit of {MAX_UNITS:,} units")
        log.info(f"Memory: {len(units) - before:,} units from {corpus.name} ({text.layout})")
        for warning in text.warnings:
            log.warning(warning)
        if text.ragged.count:
            log.warning(
                f"{corpus.name}, line {text.ragged.first_line}: more cells than the other rows; "
                f"such rows are skipped ({text.ragged.count:,} in all)"
            )
    return TranslationMemory(units)


def _with_partner(path: Path, options: ReadOptions) -> tuple[Path, ...]:
    """`old.de` and `old.en` are one memory, and either name means both."""
    own = language_in_name(path)
    if not own or not options.langs or not path.is_file() or format_of(path) not in ONE_SIDED:
        return (path,)
    before, _, after = path.name.rpartition(own)
    names = [
        path if closeness(wanted, own) else path.with_name(before + wanted + after)
        for wanted in options.langs
    ]
    return tuple(names) if names.count(path) == 1 and all(name.is_file() for name in names) else (path,)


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
