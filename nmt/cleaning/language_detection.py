"""Which of some known languages a text is in, by the character models that also judge a corpus's sides."""

import math
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np
import regex

from nmt.cleaning.character_model import CharacterModel, Spelling, spelling_of

SAMPLE = 300  # characters of a text that are looked at
ANY_LETTER = -math.log(1e-3)  # the surprisal of a letter in a script that no model knows
RELATED = 0.1  # nats a letter that a related language gains from their order
TEMPER = 0.5  # letters are less independent than the count takes them for
UNSEEN = 0.1  # the share of words that a model's word table lacks
MOST_EVIDENCE = 5.0  # nats, of one word, which may be a name or a loan
WORD = regex.compile(r"[\p{L}\p{M}]+")


class LanguageDetector:
    def __init__(self, texts: Mapping[str, Sequence[str]]) -> None:
        """Learns each language from its words or lines."""
        self._models = {
            language: CharacterModel((_spelling(" ".join(lines)), np.ones(1, bool)))
            for language, lines in texts.items()
        }

    def probabilities(self, text: str) -> dict[str, float]:
        """What they lack of 1 is the chance of another language. A text without a letter gives them all 0."""
        spelling = _spelling(text, SAMPLE)
        if not (letters := spelling.letters.sum()):
            return dict.fromkeys(self._models, 0.0)
        models = self._models.values()
        # Letters in no order, known or not, stand for the other languages.
        unordered = min(model.surprisal(spelling, order=1).sum() for model in models)
        other = min(unordered - RELATED * letters, ANY_LETTER * letters)
        surprisals = np.array([*(model.surprisal(spelling).sum() for model in models), other])
        odds = np.exp(TEMPER * (surprisals.min() - surprisals))
        return dict(zip(self._models, (odds[:-1] / odds.sum()).tolist(), strict=True))


def _spelling(text: str, most: int | None = None) -> Spelling:
    return spelling_of([" ".join(WORD.findall(unicodedata.normalize("NFKC", text)))[:most]])


class WordIdentifier:
    """Tells apart languages that one model was trained on: by their words, and a rare word's spelling."""

    def __init__(self, counts: Sequence[Mapping[str, int]], alphabets: Sequence[str]) -> None:
        self._counts, self._totals = counts, np.array([sum(each.values()) + 1 for each in counts])
        self._models = [
            CharacterModel((spelling_of([" ".join([*words, alphabet.lower()])]), np.ones(1, bool)))
            for words, alphabet in zip(counts, alphabets, strict=True)
        ]

    def evidence(self, lines: Sequence[str]) -> np.ndarray:
        """(lines, languages), in nats behind the likeliest."""
        split = [WORD.findall(unicodedata.normalize("NFC", line[:SAMPLE]).lower()) for line in lines]
        rows = {word: row for row, word in enumerate(dict.fromkeys(chain.from_iterable(split)))}
        if not rows:
            return np.zeros((len(lines), len(self._models)))
        spelling = spelling_of(list(rows))
        spelled = np.array([spelling.lines.sums(model.surprisal(spelling)) for model in self._models]).T
        seen = np.array([[each.get(word, 0) for each in self._counts] for word in rows]) / self._totals
        by_word = np.logaddexp(np.log(seen + 1e-300), math.log(UNSEEN) - spelled)
        by_word = (by_word - by_word.max(1, keepdims=True)).clip(-MOST_EVIDENCE)
        by_line = np.array([by_word[[rows[word] for word in {*words}]].sum(0) for words in split])
        return by_line - by_line.max(1, keepdims=True)
