"""Tells the served languages apart, by the words that their models were trained on."""

from collections.abc import Sequence
from typing import NamedTuple

from nmt.cleaning.language_detection import SAMPLE, LanguageDetector
from nmt.serve.pairs import ServedPair
from nmt.text import patterns
from nmt.text.profile import text_pieces
from nmt.translate.translator import languages_of

WORDS = 5_000  # of a language, the commonest


class Detected(NamedTuple):
    confidence: int  # from 0 to 100
    language: str


class SourceDetector:
    """Languages that are only targets compete too, so that a text in one gets no high confidence."""

    def __init__(self, pairs: Sequence[ServedPair]) -> None:
        self._sources = list(dict.fromkeys(pair.source for pair in pairs))
        known = [each for pair in pairs for each in _known_words(pair)]
        # A vocabulary is the last resort, since it may hold both languages.
        known += [(pair.source, text_pieces(languages_of(pair.translator).source)) for pair in pairs]
        self._detector = LanguageDetector({code: words[:WORDS] for code, words in reversed(known) if words})

    def detect(self, text: str) -> list[Detected]:
        """Each source language, the likeliest first."""
        prose = patterns.protected_or_address(False).sub(" ", text[: 20 * SAMPLE])
        chances = self._detector.probabilities(prose)
        ranked = sorted(self._sources, key=lambda code: -chances[code])
        return [Detected(round(100 * chances[code]), code) for code in ranked]


def _known_words(pair: ServedPair) -> list[tuple[str, list[str]]]:
    """The targets of a model with tags may be a mixture."""
    languages = languages_of(pair.translator)
    table, profile = languages.model.word_table(), languages.profile
    source, target = (table.source_words, table.target_words) if table else (profile.source.words, [])
    return [(pair.source, source), (pair.target, [] if languages.tags else target)]
