"""Which words translate which, and which source words a translation has left out."""

import re
import zlib
from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from nmt.text.words import MARKS, UNSPACED, UNSPACED_CHARACTER, WORD_CHARACTER

FORMAT = b"nmt word table 1\n"
FUNCTION_WORDS = 40  # a language's commonest words are taken for these

# Each is a coverage that a word must reach after so many misses are added to its own, as rare words need.
SURE, LIKELY, SURE_DOUBT = 0.97, 0.92, 10
USUAL, USUAL_DOUBT = 0.5, 2
# A usual word must also be this steady, or miss so seldom among all words, or prepositions would be flagged.
STEADY, FEW_MISSES = 0.85, 1e-4
LIKELY_TRANSLATION = 0.05
SHORT_LINE = 7  # words
SHORTEST_STEM, LONGEST_ENDING = 4, 2  # letters
LONGEST_UNSPACED_WORD = 8

UNSPACED_MARKS = r"\u0e31-\u0e4e\u0eb1-\u0ecd\u0f71-\u0fbc\u102b-\u103e\u17b6-\u17d3"  # `\w` leaves them out
UNSPACED_LETTER = re.compile(rf"(?=[{UNSPACED}])[\w{UNSPACED_MARKS}]")
RUN_OR_WORD = re.compile(rf"((?:{UNSPACED_LETTER.pattern})+)|(?:{WORD_CHARACTER.pattern})+")
WORD = re.compile(rf"[\w{MARKS}]+")

ENTRY_TYPES = {"sources": "<i4", "targets": "<i4", "forward": "<f2", "backward": "<f2", "signs": "?"}
WORD_TYPES = {"counts": "<i4", "coverage": "<f2"}
ARRAY_TYPES = ENTRY_TYPES | WORD_TYPES


@dataclass(frozen=True, eq=False)
class WordTable:
    """Words are in lower case, the commonest first. In a script without spaces they are subword pieces.

    There is one entry for each likely pair of words, in order of source word and then the likeliest first.
    """

    source_words: list[str]
    target_words: list[str]
    counts: np.ndarray  # of each source word, in the sample
    coverage: np.ndarray  # of each source word: the share of its pairs that show a sign of it, beyond chance
    sources: np.ndarray  # of each entry, as an index into the words
    targets: np.ndarray
    forward: np.ndarray  # p(target | source); what a word's entries lack of 1 is mostly "no translation"
    backward: np.ndarray  # p(source | target)
    signs: np.ndarray  # bool: the target word shows that the source word was translated

    def to_bytes(self) -> bytes:
        arrays = {name: getattr(self, name).astype(dtype) for name, dtype in ARRAY_TYPES.items()}
        for name in ("source_words", "target_words"):
            arrays[name] = np.frombuffer("".join(f"{w}\n" for w in getattr(self, name)).encode(), np.uint8)
        return FORMAT + zlib.compress(safetensors.numpy.save(arrays), 1)

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """Raises ValueError unless `content` is whole."""
        if not content.startswith(FORMAT):
            raise ValueError("not a word table, or one of another version")
        try:
            arrays = safetensors.numpy.load(zlib.decompress(content[len(FORMAT) :]))
            source, target = (
                arrays[name].tobytes().decode().split("\n")[:-1] for name in ("source_words", "target_words")
            )
            table = cls(source, target, **{name: arrays[name] for name in ARRAY_TYPES})
        except (zlib.error, SafetensorError, KeyError, ValueError) as error:
            raise ValueError(f"the word table is damaged: {error}") from None
        if not (
            all(arrays[name].dtype == dtype for name, dtype in ARRAY_TYPES.items())
            and all(arrays[name].shape == (table.sources.size,) for name in ENTRY_TYPES)
            and all(arrays[name].shape == (len(source),) for name in WORD_TYPES)
            and ((table.sources >= 0) & (table.sources < len(source))).all()
            and ((table.targets >= 0) & (table.targets < len(target))).all()
        ):
            raise ValueError("the word table is damaged: its entries do not fit its words")
        return table

    def count(self, word: str) -> int:
        return int(self.counts[self.source_ids[word]]) if word in self.source_ids else 0

    def translations(self, word: str) -> list[str]:
        """The likely ones. `word` is in lower case."""
        entries = slice(*np.searchsorted(self.sources, np.add(self.source_ids.get(word, -1), (0, 1))))
        is_likely = np.minimum(self.forward[entries], 2 * self.backward[entries]) >= LIKELY_TRANSLATION
        return [self.target_words[id] for id in self.targets[entries][is_likely].tolist()]

    @cached_property
    def source_ids(self) -> dict[str, int]:
        return {word: id for id, word in enumerate(self.source_words)}

    @cached_property
    def target_ids(self) -> dict[str, int]:
        return {word: id for id, word in enumerate(self.target_words)}

    def untranslated(self, source: str, translation: str) -> list[str]:
        """The source's words, each once, that have a sure translation of which there is no sign.

        A less sure word counts only if the rest of the source accounts for all of the translation, so that no
        other word can stand for it. One with many translations, as a negation has, also needs a short line.
        """
        signs, translation = self._signs, translation.lower()
        words, present = _words(source.lower(), signs), possible_words(translation)
        absent = {word for word in self._likely.intersection(words) if signs[word].isdisjoint(present)}
        missing = absent & self._sure
        if absent or len(words) <= SHORT_LINE:
            missing |= self._lost_usual_word(words, translation, present)
        if not missing:
            return []
        written = {word.lower(): word for word in reversed(_words(source, signs))}
        return [written.get(word, word) for word in dict.fromkeys(words) if word in missing]

    def _lost_usual_word(self, words: list[str], translation: str, present: set[str]) -> set[str]:
        """At most one: a translation that lacks several is a free one."""
        forms = [word if word in self._signs else self._without_ending(word) for word in words]
        lost = [form for form in self._usual.intersection(forms) if self._signs[form].isdisjoint(present)]
        if len(lost) == 1 and self._accounts_for(words + forms, translation):
            return {words[forms.index(lost[0])]} - present
        return set()

    def _without_ending(self, word: str) -> str:
        """An unknown word may be a form of a known one."""
        for size in range(len(word) - 1, max(len(word) - LONGEST_ENDING, SHORTEST_STEM) - 1, -1):
            if word[:size] in self._signs:
                return word[:size]
        return word

    def _accounts_for(self, words: list[str], translation: str) -> bool:
        """Whether each word of the translation is a function word, or is a sign and is not repeated."""
        expected = set(words).union(*(self._signs.get(word, ()) for word in words))
        content = [word for word in _words(translation, expected) if word not in self._function_words]
        return len(expected.intersection(content)) == len(content)

    @cached_property
    def _signs(self) -> dict[str, set[str]]:
        """A word that was copied is a sign of itself."""
        signs: dict[str, set[str]] = {}
        sources, targets = self.sources[self.signs].tolist(), self.targets[self.signs].tolist()
        for source, target in zip(sources, targets, strict=True):
            word = self.source_words[source]
            signs.setdefault(word, {word}).add(self.target_words[target])
        return signs

    @cached_property
    def _sure(self) -> frozenset[str]:
        return self._words_where(self.coverage * self.counts >= SURE * (self.counts + SURE_DOUBT))

    @cached_property
    def _likely(self) -> frozenset[str]:
        return self._words_where(self.coverage * self.counts >= LIKELY * (self.counts + SURE_DOUBT))

    @cached_property
    def _usual(self) -> frozenset[str]:
        shown = self.coverage * self.counts
        quiet = (self.coverage >= STEADY) | (self.counts - shown <= FEW_MISSES * self.counts.sum())
        return self._words_where(quiet & (shown >= USUAL * (self.counts + USUAL_DOUBT)))

    @cached_property
    def _function_words(self) -> frozenset[str]:
        return frozenset(self.target_words[:FUNCTION_WORDS])

    def _words_where(self, chosen: np.ndarray) -> frozenset[str]:
        return frozenset(self._signs.keys() & compress(self.source_words, chosen.tolist()))


def _words(text: str, known: Container[str]) -> list[str]:
    """Where there are no spaces, each word is the longest known one, or else one character."""
    if not _has_unspaced(text):
        return _spaced_words(text)
    words = []
    for match in RUN_OR_WORD.finditer(text):
        run, start = match[0], 0
        while start < len(run):
            sizes = range(min(LONGEST_UNSPACED_WORD, len(run) - start), 1, -1)
            size = next((n for n in sizes if run[start : start + n] in known), 1) if match[1] else len(run)
            words.append(run[start : start + size])
            start += size
    return words


def possible_words(text: str) -> set[str]:
    """Where there are no spaces, a word may start and end anywhere."""
    if not _has_unspaced(text):
        return set(_spaced_words(text))
    words, sizes = set(), range(1, LONGEST_UNSPACED_WORD + 1)
    for match in RUN_OR_WORD.finditer(text):
        run = match[0]
        words |= {run[at : at + size] for size in sizes for at in range(len(run))} if match[1] else {run}
    return words


def _has_unspaced(text: str) -> bool:
    return not text.isascii() and UNSPACED_CHARACTER.search(text) is not None


def _spaced_words(text: str) -> list[str]:
    words = text.rstrip(".").replace(",", " ").split()  # which is all that most lines need, and is faster
    return words if "".join(words).isalnum() else WORD.findall(text)
