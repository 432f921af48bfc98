"""Which of some known languages a text is in, by the character models that also judge a corpus's sides."""

import math
import unicodedata
from collections.abc import Mapping, Sequence

import numpy as np
import regex

from nmt.cleaning.character_model import CharacterModel, Spelling, spelling_of

SAMPLE = 300  # characters of a text that are looked at
ANY_LETTER = -math.log(1e-3)  # the surprisal of a letter in a script that no model knows
RELATED = 0.1  # nats a letter that a related language gains from their order
TEMPER = 0.5  # letters are less independent than the count takes them for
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
