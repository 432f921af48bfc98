"""Takes from a memory the words and phrases that are new to the model, so that they are used as terms."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import takewhile

import numpy as np

from nmt.alignment.word_table import WORD
from nmt.spans.access_keys import without_key
from nmt.text.casing import Case, Caser
from nmt.translate.glossary import Entry, TermMatch
from nmt.translate.memory.pair_alignment import PairAligner, Word, joined, words_of
from nmt.translate.memory.units import TranslationMemory

SURE = 0.8  # the share of a target word's links
SHORTEST_WORD, LONGEST_PHRASE = 3, 3  # letters; words


class NewWords:
    def __init__(
        self,
        memory: TranslationMemory,
        aligner: PairAligner,
        caser: Caser,
        knows: Callable[[str], bool],
        corrects: bool,
    ) -> None:
        """A memory that `corrects` the model also gives the new translations of words that it `knows`."""
        self._memory, self._aligner, self._caser = memory, aligner, caser
        self._knows, self._corrects = knows, corrects
        self._starting_with = lru_cache(maxsize=50_000)(self._entries)

    def find(self, line: str, start: int, end: int) -> Iterator[TermMatch]:
        for word in WORD.finditer(line, start, end):
            for entry in self._starting_with(word[0].lower()) if word.start() >= start else ():
                stop = word.start() + len(entry.source)
                is_there = line[word.start() : min(stop, end)].lower() == entry.source.lower()
                if is_there and not WORD.match(line, stop):
                    is_label = line[0].isupper() and not word.start() and not WORD.search(line, stop)
                    text = self._caser.like(entry.target, Case.UPPER_START, is_label)  # no model will see it
                    yield TermMatch(word.start(), start := stop, entry._replace(target=text))
                    break

    def _entries(self, key: str) -> list[Entry]:
        """Those that start with a word, from the newest unit that has it. The longest comes first."""
        is_sought = len(key) >= SHORTEST_WORD and key.isalpha() and (self._corrects or not self._knows(key))
        unit = self._memory.newest_with(key) if is_sought else None
        source, target = (words_of(without_key(side)[0]) for side in (unit or ("", ""))[:2])
        start = next((at for at, word in enumerate(source) if word.key == key), None)
        if start is None or not target:
            return []
        (links, expected), entries = self._aligner.links(source, target), []

        def is_new(at: int) -> bool:
            is_usual = expected[:, at].any() or self._aligner.is_function_word(source[at], 0)
            return source[at].is_text and not (is_usual and self._knows(source[at].key))

        for last in takewhile(is_new, range(start, len(source))[:LONGEST_PHRASE]):
            phrase = source[start : last + 1]
            words = self._translation(target, links, slice(start, last + 1))
            is_unknown = not all(self._knows(word.key) for word in phrase)
            if words and (is_unknown or not all(map(self._aligner.is_known_target, words))):
                term, text = joined(phrase), joined(words)
                is_first = words[0] == target[0] and text != term
                entries.append(Entry(term, self._caser.like(text, Case.LOWER_START, is_first)))
        return entries[::-1]

    def _translation(self, target: list[Word], links: np.ndarray, phrase: slice) -> list[Word]:
        """The words around its surest link that no other source word has. Empty in doubt."""
        own = links[:, phrase].sum(1)
        is_free = [word.is_text and rest < 0.5 for word, rest in zip(target, links.sum(1) - own, strict=True)]
        sides = range(own.argmax(), -1, -1), range(own.argmax(), len(target))
        run = sorted({at for side in sides for at in takewhile(is_free.__getitem__, side)})
        content = [at for at in run if not self._aligner.is_function_word(target[at], 1)]
        is_sure = own.max() >= max(SURE * links[own.argmax()].sum(), 0.5)
        if not content or not is_sure or own.sum() - own[run].sum() > 0.5:
            return []
        words = target[content[0] : content[-1] + 1]
        return words if len(words) <= phrase.stop - phrase.start + 2 else []
