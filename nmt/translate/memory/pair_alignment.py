"""Aligns the words of one pair that no model has seen, by the word table, their spelling and their places."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import regex
from rapidfuzz import process
from rapidfuzz.distance import Indel

from nmt.alignment.word_table import FUNCTION_WORDS, WORD, WordTable
from nmt.spans import parser
from nmt.spans.kinds import Span
from nmt.text.numbers import COMPACT, digits_of
from nmt.text.words import SPACED_LETTER, WORD_CHARACTER

_TOKEN = regex.compile(rf"(\s*)({COMPACT}|{SPACED_LETTER}+(?:['’\p{{Cf}}-]{SPACED_LETTER}+)*|\S\p{{M}}*)")
# The weight of a link to no word, between any two, and between two that nothing else accounts for.
UNALIGNED, UNLIKELY, BOTH_OPEN = 0.004, 2e-4, 0.02
ACCOUNTED, EXPECTED = 0.2, 0.05  # the evidence from which a word has its partner, and a link is no guess
COGNATE, SHORTEST_COGNATE = 0.6, 4  # the likeness of spelling, and the letters, from which that tells
DISTORTION, ROUNDS = 3.0, 2


class Word(NamedTuple):
    """Or a mark, a number, a placeholder or a tag."""

    space: str  # before it
    text: str
    key: str  # what counts as the same word
    is_text: bool
    value: str  # of a number or markup, the same in any language
    span: Span | None = None  # if it is markup


class WordLinks(NamedTuple):
    """Both are (T, S)."""

    probabilities: np.ndarray  # that each target word comes from each source word; the rest is of none
    expected: np.ndarray  # the table or the spelling has the two words for partners


def words_of(text: str) -> list[Word]:
    words, done = list[Word](), 0
    for start, end, span in parser.find(text, [parser.markup]):
        gap, done = text[done:start], end
        words += [
            *_plain_words(gap),
            Word(gap[len(gap.rstrip()) :], span.text, span.text, False, span.text, span),
        ]
    return words + _plain_words(text[done:])


def _plain_words(text: str) -> list[Word]:
    return [_word(*each) for each in _TOKEN.findall(text)]


@lru_cache(maxsize=50_000)
def _word(space: str, text: str) -> Word:
    value = digits_of(text) if text[0].isdecimal() else ""
    return Word(space, text, text.lower().replace("’", "'"), text[0].isalpha(), value)


def joined(words: Iterable[Word]) -> str:
    """Two words that have only now come together get a space."""
    text, before = "", None
    for word in words:
        if before:
            runs_on = before.is_text == word.is_text and all(map(WORD_CHARACTER.match, (text[-1], word.text)))
            text += word.space or " " * runs_on
        text, before = text + word.text, word
    return text


class PairAligner:
    def __init__(self, table: WordTable | None) -> None:
        self._table = table
        self._translations = lru_cache(maxsize=50_000)(self._translations_of)

    def is_function_word(self, word: Word, side: int) -> bool:
        ids = (self._table.source_ids, self._table.target_ids)[side] if self._table else {}
        return ids.get(word.key, len(ids)) < min(FUNCTION_WORDS, len(ids) // 10)

    def is_known_target(self, word: Word) -> bool:
        return not self._table or all(part in self._table.target_ids for part in WORD.findall(word.key))

    def _translations_of(self, key: str) -> dict[str, float]:
        found: dict[str, float] = {}
        if table := self._table:
            for id in (table.source_ids.get(part, -1) for part in WORD.findall(key)):
                own = slice(*np.searchsorted(table.sources, (id, id + 1)))
                both_ways = np.sqrt(table.forward[own].astype(float) * table.backward[own]).tolist()
                found.update(
                    zip(map(table.target_words.__getitem__, table.targets[own]), both_ways, strict=True)
                )
        return found

    def _evidence(self, source: Sequence[Word], target: Sequence[Word]) -> np.ndarray:
        """(T, S): how likely each two words are to translate each other, wherever they stand."""
        sides = target, source
        keys = [[w.value or w.key for w in side] for side in sides]
        alike = process.cdist(*keys, scorer=Indel.normalized_similarity, score_cutoff=COGNATE)
        long = [[word.is_text and len(word.key) >= SHORTEST_COGNATE for word in side] for side in sides]
        weights = np.where(np.logical_and.outer(*long), alike**4, alike == 1)
        rows: dict[str, list[int]] = {}
        for row, word in enumerate(target):
            for part in [word.key] if word.key.isalpha() else WORD.findall(word.key) * word.is_text:
                rows.setdefault(part, []).append(row)
        for column, word in enumerate(source):
            known = self._translations(word.key) if word.is_text else {}
            for part in known.keys() & rows.keys():
                for row in rows[part]:
                    weights[row, column] += known[part]
        return weights

    def links(self, source: Sequence[Word], target: Sequence[Word]) -> WordLinks:
        known = evidence = self._evidence(source, target)
        is_text = [np.array([word.is_text for word in side]) for side in (target, source)]
        is_open = [np.maximum(1 - evidence.max(1 - at) / ACCOUNTED, 0) * is_text[at] for at in (0, 1)]
        evidence = evidence + UNLIKELY * np.equal.outer(*is_text) + BOTH_OPEN * np.outer(*is_open)
        places = [(np.arange(size) + 0.5) / size for size in evidence.shape]
        diagonal = np.exp(-DISTORTION * np.abs(np.subtract.outer(*places)))
        weights, loads = evidence * diagonal, np.ones(len(source))
        padded = np.zeros((len(target) + 2, len(source) + 2))
        padded[0, 0] = padded[-1, -1] = 1
        # A link gains from its neighbours' links, and loses if its source word has others.
        for _ in range(ROUNDS):
            padded[1:-1, 1:-1] = links = weights / (weights.sum(1, keepdims=True) + UNALIGNED)
            loads *= np.maximum(links.sum(0), 1)
            beside = padded[:-2] + padded[2:]
            near = padded[:-2, :-2] + padded[2:, 2:] + (beside[:, :-2] + beside[:, 1:-1] + beside[:, 2:]) / 2
            weights = evidence * (0.3 * diagonal + near) / loads
        return WordLinks(weights / (weights.sum(1, keepdims=True) + UNALIGNED), known >= EXPECTED)
