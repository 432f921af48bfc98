"""The words that negate, in languages that have words for it. They are listed in `negation.toml`.

A small corpus has too few for the word table to be sure of them, and a lost one is the worst error.
"""

import re
import tomllib
from functools import lru_cache
from pathlib import Path

from nmt.text.languages import language_of

_WORDS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


class NegationCheck:
    """It finds nothing unless both languages are listed."""

    def __init__(self, langs: tuple[str, str]) -> None:
        source, target = (_WORDS.get(language_of(lang) or "", {}) for lang in langs)
        self._sure = _any_of(source.get("sure", "") if target else "")
        self._may_negate = lru_cache(maxsize=50_000)(self._sure.search)  # by word, which is much faster
        self._possible = _any_of(" ".join(target.values()))

    def lost(self, source: str, translation: str) -> list[str]:
        """The source's negation, if the translation has none at all."""
        source = source.lower()
        found = any(map(self._may_negate, source.split())) and self._sure.search(source)
        return [found[0]] if found and not self._possible.search(translation.lower()) else []


def negations_of(lang: str) -> re.Pattern[str] | None:
    """The sure ones, in lower case."""
    words = _WORDS.get(language_of(lang) or "")
    return _any_of(words["sure"]) if words else None


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(words.split())})\b" if words else "(?!)")
