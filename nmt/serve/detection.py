"""Tells the served languages apart, by the letters of the words that their models were trained on."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import regex

from nmt.serve.pairs import ServedPair
from nmt.text import patterns
from nmt.text.profile import text_pieces
from nmt.translate.translator import languages_of

ORDER = 4  # letters in the longest run counted
WORDS = 5_000  # of a language, the commonest
SAMPLE = 300  # characters of a text that are looked at
UNKNOWN_LETTER = 1e-4  # its probability
TEMPER = 0.5  # letters are less independent than the count takes them for
WORD = regex.compile(r"[\p{L}\p{M}]+")


class Detected(NamedTuple):
    confidence: int  # from 0 to 100
    language: str


class LetterModel:
    """A model of one language's runs of letters, with Witten-Bell smoothing."""

    def __init__(self, words: Iterable[str]) -> None:
        self._runs = Counter(
            run[start:] for word in words for run in _runs(word) for start in range(len(run))
        )
        self._totals, self._kinds = Counter[str](), Counter[str]()
        for run, count in self._runs.items():
            self._totals[run[:-1]] += count
            self._kinds[run[:-1]] += 1

    def log_probability(self, runs: Iterable[str]) -> float:
        total = 0.0
        for run in runs:
            chance = UNKNOWN_LETTER
            for start in reversed(range(len(run))):
                if not (kinds := self._kinds.get(before := run[start:-1])):
                    break
                chance = (self._runs.get(run[start:], 0) + kinds * chance) / (self._totals[before] + kinds)
            total += math.log(chance)
        return total


class Detector:
    """Languages that are only targets compete too, so that a text in one gets no high confidence."""

    def __init__(self, pairs: Sequence[ServedPair]) -> None:
        self._sources = list(dict.fromkeys(pair.source for pair in pairs))
        words: dict[str, list[str]] = {}
        for pair in pairs:
            for language, known in _known_words(pair).items():
                words[language] = words.get(language) or known
        for pair in pairs:  # a vocabulary is the last resort, since it may hold both languages
            pieces = text_pieces(languages_of(pair.translator).source)
            words[pair.source] = words.get(pair.source) or pieces[:WORDS]
        self._models = {code: LetterModel(_words(" ".join(known))) for code, known in words.items() if known}

    def detect(self, text: str) -> list[Detected]:
        """Each source language, the likeliest first. A text without a word gives them all 0."""
        prose = patterns.protected_or_address(False).sub(" ", text[: 20 * SAMPLE])
        runs = [run for word in _words(prose) for run in _runs(word)][:SAMPLE]
        if not runs:
            return [Detected(0, code) for code in self._sources]
        scores = {code: TEMPER * each.log_probability(runs) for code, each in self._models.items()}
        # Letters in no order, known or not, stand for the languages that are not served.
        letters = [run[-1] for run in runs]
        unordered = (each.log_probability(letters) for each in self._models.values())
        scores[""] = TEMPER * max(*unordered, math.log(10 * UNKNOWN_LETTER) * len(runs))
        best = max(scores.values())
        total = sum(math.exp(score - best) for score in scores.values())
        ranked = sorted(self._sources, key=lambda code: -scores[code])
        return [Detected(round(100 * math.exp(scores[code] - best) / total), code) for code in ranked]


def _known_words(pair: ServedPair) -> dict[str, list[str]]:
    """A release 1 model knows none. The targets of a model with tags may be a mixture."""
    languages = languages_of(pair.translator)
    table, profile = languages.model.word_table(), languages.profile
    source, target = (table.source_words, table.target_words) if table else (profile.source.words, [])
    return {pair.target: [] if languages.tags else target[:WORDS], pair.source: source[:WORDS]}


def _words(text: str) -> list[str]:
    return WORD.findall(unicodedata.normalize("NFKC", text).lower())


def _runs(word: str) -> Iterator[str]:
    """Each letter, and the word's end, with the letters before it."""
    padded = f" {word} "
    return (padded[max(end - ORDER, 0) : end] for end in range(2, len(padded) + 1))
