"""Counts a phrase model from pairs: a whole one, and one that is safe to share."""

from collections import Counter
from collections.abc import Container, Sequence
from itertools import pairwise
from math import log

import numpy as np

from nmt.alignment.hmm import align
from nmt.arrays.ragged import Ragged
from nmt.phrases import tokens
from nmt.phrases.extraction import AlignedText, learn_lexicon, learn_table
from nmt.phrases.language_model import RESERVED, UNKNOWN, LanguageModel
from nmt.phrases.model import PhraseModel, WordList
from nmt.phrases.private_words import TokenPair, pair_origins, private_words
from nmt.phrases.unknown_words import learn_copy_rates

STEM = 4  # letters, by which the aligner also knows a word
USUAL = 20  # sightings added to both counts of two letters, so that only common ones tell


class PhraseLearner:
    def __init__(self, pairs: Sequence[TokenPair], wanted: Sequence[list[str]] = ()) -> None:
        """No side is empty, and no pair comes twice. The `wanted` lines show which spelling to prefer."""
        self._wanted = _letter_pairs(wanted)
        self._pairs = pairs
        sources, targets = zip(*pairs, strict=True)
        self._lines = (
            [[word.lower() for word in line] for line in sources],
            tokens.truecased(targets, sources),
        )
        self._links = align([self._view(None), self._view(STEM)])
        self._copy_rates = learn_copy_rates(pairs)
        votes = [0, 0]
        for source, target in (map(tokens.first_letter, pair) for pair in pairs):
            votes[not source.islower()] += target.isupper() - target.islower()
        self._capitals = votes[0] > 0, votes[1] > 0

    def whole(self) -> PhraseModel:
        return self._counted((), None)

    def shareable(self) -> PhraseModel:
        """Without rare names, and without what only one pair has, which would chain back into that pair."""
        return self._counted(private_words(self._pairs), pair_origins(self._pairs))

    def _counted(self, left_out: Container[str], origins: np.ndarray | None) -> PhraseModel:
        (source_list, source), (target_list, target) = (_numbered(side, left_out) for side in self._lines)
        text = AlignedText(source, target, self._links)
        lexicon = learn_lexicon(text)
        language_model = LanguageModel.learn(target, len(target_list.words), origins)
        words = np.array(
            [[len(word.strip()) / 10 for word in target_list.words], self._spelling(target_list.words)]
        )
        table = learn_table(text, lexicon, language_model, words, origins)
        return PhraseModel(
            source_list, target_list, table, lexicon, language_model, self._copy_rates, self._capitals
        )

    def _spelling(self, words: list[str]) -> np.ndarray:
        """A small language's corpus often mixes orthographies. A word loses by being in an unwanted one."""
        trained = _letter_pairs(self._lines[1])
        scale = self._wanted.total() / trained.total()
        logs = {
            two: log((self._wanted[two] + USUAL) / (count * scale + USUAL)) for two, count in trained.items()
        }
        return np.clip(
            [sum(logs.get(two, 0) for two in pairwise(f" {tokens.bare(word)} ")) for word in words], -6, 0
        )

    def _view(self, letters: int | None) -> tuple[Ragged, Ragged]:
        """Both sides numbered by their words' first letters."""
        ids: dict[str, int] = {}
        source, target = (
            Ragged.of(
                [[ids.setdefault(tokens.bare(word)[:letters], len(ids)) for word in line] for line in side]
            )
            for side in self._lines
        )
        return source, target


def _letter_pairs(lines: Sequence[list[str]]) -> Counter[tuple[str, str]]:
    return Counter(pairwise(" ".join(["", *(tokens.bare(word) for line in lines for word in line), ""])))


def _numbered(lines: Sequence[list[str]], left_out: Container[str]) -> tuple[WordList, Ragged]:
    counts = Counter(word for line in lines for word in line)
    words = [""] * RESERVED + sorted(word for word in counts if tokens.bare(word) not in left_out)
    listed = WordList(words, np.array([counts[word] for word in words], np.int32))
    ids = listed.ids()
    return listed, Ragged.of([[ids.get(word, UNKNOWN) for word in line] for line in lines])
