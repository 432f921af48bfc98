"""The pieces that a translation is likely to need, so that the fast mode can leave out the others' logits."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from nmt.alignment.word_table import WordTable, possible_words
from nmt.search.hypotheses import SearchTask
from nmt.text.special import EOS
from nmt.text.subwords import WORD_START, Vocabulary

COMMON_WORDS = 1000  # the target's commonest are on every list
TRANSLATIONS = 30  # of each source word
KEPT_WORDS = 50_000


class Shortlist:
    """A sentence's list depends on no other sentence."""

    def __init__(self, table: WordTable, vocabulary: Vocabulary) -> None:
        self._table, self._vocabulary = table, vocabulary
        self._known = {word: index for index, word in enumerate(table.source_words)}
        self._starts = np.searchsorted(table.sources, np.arange(len(table.source_words) + 1))
        target = vocabulary.target
        texts = {id: target.piece(id).lstrip(WORD_START) for id in range(len(target)) if target.is_text(id)}
        wordless = [id for id, text in texts.items() if not any(map(str.isalpha, text))]
        self.common = frozenset(
            [*range(EOS + 1), *wordless, *self._spellings(table.target_words[:COMMON_WORDS])]
        )
        self._pieces_for = lru_cache(KEPT_WORDS)(self._look_up)

    def own(self, task: SearchTask) -> list[int] | None:
        """What a sentence adds to the common pieces, or None for all, if the table lacks one of its words."""
        source, target = self._vocabulary
        text = source.decode([task.source])[0]
        words = [word for word in possible_words(text.lower()) if not word.isdecimal()]
        if not all(map(self._known.__contains__, words)):
            return None
        copied = task.source if self._vocabulary.shared else target.encode_text([text])[0]
        forced = [*task.prefix, *(piece for term in task.terms for piece in term.pieces)]
        return sorted({*copied, *forced}.difference(self.common).union(*map(self._pieces_for, words)))

    def _look_up(self, word: str) -> tuple[int, ...]:
        start, end = self._starts[self._known[word] :][:2]
        targets = self._table.targets[start:end][:TRANSLATIONS].tolist()
        return tuple(self._spellings([self._table.target_words[index] for index in targets]) - self.common)

    def _spellings(self, words: Iterable[str]) -> set[int]:
        """The table's words are in lower case, and may also come after a hyphen or a quote."""
        texts = [f"{word} {word.capitalize()} -{word} -{word.capitalize()}" for word in words]
        return set(self._vocabulary.target.encode_text([" ".join(texts)])[0])
