"""Tells text that a model cannot read, and would only invent a translation for, by its letters and words."""

import math
from collections.abc import Iterable
from functools import cached_property, lru_cache
from statistics import mode
from typing import TYPE_CHECKING

import numpy as np
import regex

from nmt.alignment.word_table import WORD, WordTable
from nmt.text.languages import closeness
from nmt.text.profile import TextProfile
from nmt.text.words import LETTER, SHOWN, UNSPACED_CHARACTER

if TYPE_CHECKING:
    from nmt.cleaning.character_model import CharacterModel

OTHER_SCRIPT, OTHER_LANGUAGE, TARGET_LANGUAGE = "another script", "another language", "the target language"
LIKELY_CAUSES = {
    OTHER_SCRIPT: "is this the wrong model, or the wrong --encoding?",
    OTHER_LANGUAGE: "is this the wrong file, or the wrong model?",
    TARGET_LANGUAGE: "is it translated already, or is the model for the other direction?",
}
FEWEST_LINES, JUDGED_LINES, SOUND_SHARE = 20, 200, 0.1  # of a file
UNSEEN_SHARE = 2 / 3  # of the letters
FEWEST_WORDS = 500  # in a word table that is to tell languages apart
# By a word's letters, from one: the chance that the source language knows a foreign word, by accident.
KNOWN_BY_CHANCE = (0.6, 0.3, 0.1, 0.05, 0.03, 0.02, 0.02, 0.02, 0.02, 0.02)
UNKNOWN_FACTOR, LEAST_UNKNOWN = 3.0, 0.05  # users' text has more unknown words than the training text
FUNCTION_WORDS = 150  # the commonest, which a foreign line lacks
MOST_EVIDENCE, ENOUGH = 3.0, 7.0  # in nats: of one word, and of a line
_SHARED_SCRIPT = regex.compile(
    r"[\p{Latin}\p{Cyrillic}\p{Arabic}\p{Devanagari}\p{Ethiopic}]"
)  # by many languages
_CAPITAL = regex.compile(r"\p{Lu}(?<![\p{Cherokee}\p{Georgian}])")


class Readability:
    def __init__(self, profile: TextProfile, table: WordTable | None, langs: tuple[str, str]) -> None:
        self.is_on = profile.source.lines != "words" and not closeness(*langs)
        self._seen = frozenset(profile.source.characters + profile.source.characters.upper())
        self.table, self._of_token = table, lru_cache(maxsize=100_000)(self._evidence_of)

    def __call__(self, text: str) -> str:
        """What a normalised text is in, or nothing if it can be read."""
        if not self.is_on:
            return ""
        if not self._seen.issuperset(text):
            letters = LETTER.findall(text)
            if sum(each not in self._seen for each in letters) > UNSEEN_SHARE * len(letters):
                return OTHER_SCRIPT
        other, target = self.evidence(text)
        if target > ENOUGH:
            return TARGET_LANGUAGE
        return OTHER_LANGUAGE if other > ENOUGH and other - self._spelling_evidence(text) > ENOUGH else ""

    def of_file(self, lines: Iterable[tuple[str, str]]) -> str:
        """From what each line is in, and its text. Among unreadable lines, a little evidence is enough."""
        reasons, judged, sound = [], 0, 0
        for reason, text in (line for line in lines if LETTER.search(line[1])):
            reasons += [reason] if reason else []
            judged, sound = judged + 1, sound + (not reason and max(self.evidence(text)) <= 0)
            if sound > SOUND_SHARE * JUDGED_LINES:
                return ""
        is_refused = judged >= FEWEST_LINES and len(reasons) >= judged / 2 and sound <= SOUND_SHARE * judged
        return mode(reasons) if is_refused else ""

    def evidence(self, text: str) -> tuple[float, float]:
        """In nats, for a third language and for the target's, over the source's. Each word counts once."""
        total = sum(map(self._of_token, _tokens(text)))
        return total.real, total.imag

    def _evidence_of(self, token: str) -> complex:
        """The two as one number, which is quick to add up. A word with a capital may be a name."""
        table, total = self.table, 0j
        if not table or len(table.source_words) < FEWEST_WORDS:
            return total
        rarest = 2 * max(len(table.source_words), len(table.target_words))
        for word in _words(token):
            ours, theirs = (ranks.get(word.lower(), rarest) for ranks in (table.source_ids, table.target_ids))
            size = min(len(word), len(KNOWN_BY_CHANCE)) - 1
            unknown, chance = self._unknown_shares[size], KNOWN_BY_CHANCE[size]
            other = math.log((1 - chance) / unknown if ours == rarest else chance / (1 - unknown))
            other = other if _SHARED_SCRIPT.match(word) else min(other, 0)
            target = math.log((ours + 10) / (theirs + 10))  # by Zipf's law
            most = 0 if _CAPITAL.match(word) else MOST_EVIDENCE
            total += complex(*(max(min(each, most), -MOST_EVIDENCE) for each in (other, target)))
            total -= min(size, 2) * MOST_EVIDENCE / 2 if ours < FUNCTION_WORDS else 0
        return total

    def _spelling_evidence(self, text: str) -> float:
        """For the source language, from the order of the letters in the unknown words."""
        from nmt.cleaning.character_model import spelling_of  # here, to keep it out of start-up

        known = self.table.source_ids if self.table else {}
        words = [word for token in _tokens(text) for word in _words(token) if not _CAPITAL.match(word)]
        spelling = spelling_of([" ".join(sorted(word for word in words if word.lower() not in known))])
        return float(
            (self._spellings.surprisal(spelling, order=1) - self._spellings.surprisal(spelling)).sum()
        )

    @cached_property
    def _spellings(self) -> "CharacterModel":
        from nmt.cleaning.character_model import CharacterModel, spelling_of

        words = self.table.source_words if self.table else []
        return CharacterModel((spelling_of([" ".join(words)]), np.ones(1, bool)))

    @cached_property
    def _unknown_shares(self) -> list[float]:
        """By a word's letters. As in Good and Turing's estimate, the rarest words stand for the unknown."""
        assert self.table
        counts, lengths = self.table.counts, len(KNOWN_BY_CHANCE)
        sizes = np.minimum(list(map(len, self.table.source_words)), lengths) - 1
        rare, every = (np.bincount(sizes, counts * chosen, lengths) + 1 for chosen in (counts <= 2, 1))
        least = max(UNKNOWN_FACTOR * rare.sum() / every.sum() / 2, LEAST_UNKNOWN)
        return np.clip(UNKNOWN_FACTOR * rare / every, min(least, 0.5), 0.9).tolist()


def _tokens(text: str) -> set[str]:
    return set((text.lower() if text.isupper() else text[:1].lower() + text[1:]).split())


def _words(token: str) -> list[str]:
    """None in a code, or in a script without spaces."""
    is_word = SHOWN not in token and not UNSPACED_CHARACTER.search(token)
    return list(filter(LETTER.match, WORD.findall(token))) if is_word else []
