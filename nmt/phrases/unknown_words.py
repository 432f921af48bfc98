"""What to do with a word that the table lacks: copy it, or translate a known word that is spelled like it."""

import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Container, Sequence

import regex
from rapidfuzz import process
from rapidfuzz.distance import Indel

from nmt.phrases.tokens import first_word

NEIGHBOURS = 24  # on each side of a word, in the order of beginnings and in that of endings
GUESSES = 3
MOST_UNLIKE = 0.45  # the share of two words' letters that they do not have in common
MOST_UNLIKE_A_NAME = 0.25
_PLAIN_WORD = regex.compile(r"\+*(?P<letter>\p{L})[^\d_@/=]*")


def word_kinds(words: Sequence[str], places: Sequence[int]) -> list[str | None]:
    """Their script and case, which tell how likely they are names. None for a number, a mark or code."""
    first = first_word(words) if places else None
    return [_kind(words[at].strip(), at == first) for at in places]


def _kind(word: str, is_first: bool) -> str | None:
    if not (match := _PLAIN_WORD.fullmatch(word)):
        return None
    script = unicodedata.name(match["letter"], "").partition(" ")[0]
    return f"{script} {'lower' if not match['letter'].isupper() else 'first' if is_first else 'capital'}"


def learn_copy_rates(pairs: Sequence[tuple[list[str], list[str]]]) -> dict[str, float]:
    """By kind, the share of the words seen once that the target has too. A kind never seen is copied."""
    counts = Counter(word.lower() for source, _ in pairs for word in source)
    seen, copied = Counter[str](), Counter[str]()
    for source, target in pairs:
        text = " ".join(target).lower()
        once = [at for at, word in enumerate(source) if counts[word.lower()] == 1]
        for at, kind in zip(once, word_kinds(source, once), strict=True):
            if kind:
                seen[kind] += 1
                copied[kind] += source[at].strip().lower() in text
    return {kind: (copied[kind] + 1) / (count + 1) for kind, count in seen.items()}


def most_unlike(kind: str, kinds: Container[str]) -> float:
    """Where nouns have capitals too, a word with one may still be a name: Osaka is not `rosa`."""
    script, _, case = kind.partition(" ")
    return MOST_UNLIKE_A_NAME if case == "capital" and f"{script} lower" in kinds else MOST_UNLIKE


class NearSpellings:
    def __init__(self, words: list[str]) -> None:
        """`words` is sorted."""
        self._words, self._reversed = words, sorted(word[::-1] for word in words)

    def nearest(self, word: str, most: float) -> list[tuple[str, float]]:
        """Other words that share its beginning or its ending, each with how unlike it is, from 0 to 1."""
        near = _around(self._words, word) + [each[::-1] for each in _around(self._reversed, word[::-1])]
        others = [each for each in dict.fromkeys(near) if each != word]
        scorer = Indel.normalized_distance
        found = process.extract(word, others, scorer=scorer, limit=GUESSES, score_cutoff=most)
        return [(other, distance) for other, distance, _ in found]


def _around(words: list[str], word: str) -> list[str]:
    at = bisect_left(words, word)
    return words[max(at - NEIGHBOURS, 0) : at + NEIGHBOURS]
