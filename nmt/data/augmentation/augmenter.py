"""Teaches what sentences show too seldom: to copy names and numbers, and to translate short phrases."""

from collections.abc import Sequence

import numpy as np

from nmt.alignment.word_alignment import Aligner
from nmt.alignment.word_spans import word_finders
from nmt.alignment.word_table import WordTable
from nmt.arrays.ragged import Ragged
from nmt.arrays.store import TokenCorpus
from nmt.config.schema import Config
from nmt.data.augmentation.copy_statistics import count_copies
from nmt.data.augmentation.phrases import PhraseWriter, draw_phrases
from nmt.data.augmentation.substitution import Substitutes, draw_swaps, is_spelled, swap
from nmt.data.encode import tag_ids
from nmt.text.subwords import Vocabulary

PHRASES_PER_PAIR = 1.5  # of those that are aligned for it

RaggedPairs = tuple[Ragged, Ragged]


class Augmenter:
    """What it does depends only on the pairs and the generator that it is given."""

    def __init__(
        self,
        corpora: Sequence[TokenCorpus],
        vocabulary: Vocabulary,
        tables: Sequence[WordTable],
        config: Config,
    ) -> None:
        """Each corpus has its own word table and habits, as their languages may differ."""
        self._vocabulary, self._training = vocabulary, config.training
        finders, distinct = word_finders(vocabulary), {id(table): table for table in tables}
        aligners = {key: Aligner(table, finders) for key, table in distinct.items()}
        real_words = frozenset(word for t in distinct.values() for word in t.source_words + t.target_words)
        pieces = [vocabulary.source.piece(id) for id in range(len(vocabulary.source))]
        self._aligners = [aligners[id(table)] for table in tables]
        self._tag_lengths, self._substitutes, self._writers = [], [], []
        for corpus, table in zip(corpora, tables, strict=True):
            tag = tag_ids(corpus.tag, vocabulary)
            habits = count_copies(corpus, vocabulary, finders[0].digits)
            self._tag_lengths.append(len(tag))
            self._substitutes.append(Substitutes(habits, pieces, real_words))
            source = PhraseWriter(vocabulary.source, table.source_words, tag)
            target = PhraseWriter(vocabulary.target, table.target_words, [])
            self._writers.append((source, target))

    def augmented(
        self, corpus: int, pairs: RaggedPairs, longest: tuple[int, int], rng: np.random.Generator
    ) -> RaggedPairs:
        """A corpus's packed pairs, some with substitutes, and then some phrases. All are under `longest`."""
        substitutes, writers = self._substitutes[corpus], self._writers[corpus]
        draws = rng.random(len(pairs[0].lengths))
        swapping = draws < (self._training.copy_share if substitutes.any else 0)
        cutting = draws < self._training.phrase_share / PHRASES_PER_PAIR
        rows = np.flatnonzero(swapping | cutting)
        if not len(rows):
            return pairs
        drawn = pairs[0].select(rows), pairs[1].select(rows)
        spans = self._aligners[corpus].spans(*drawn, self._tag_lengths[corpus])

        swapped = swap(
            drawn, spans, draw_swaps(spans, swapping[rows], rng), substitutes, self._vocabulary, rng
        )
        allowed = writers[0].can_write(spans.source) & writers[1].can_write(spans.target)
        cut = draw_phrases(spans, allowed, round(cutting.sum() * PHRASES_PER_PAIR), rng)
        phrases = writers[0].write(drawn[0], spans.source, cut), writers[1].write(drawn[1], spans.target, cut)

        order, fitting = np.arange(len(draws)), np.flatnonzero(_fits(swapped, longest))
        order[rows[fitting]] = len(draws) + fitting
        added = np.flatnonzero(_fits(phrases, longest) & is_spelled(phrases[0]) & is_spelled(phrases[1]))
        order = np.append(order, len(draws) + len(rows) + added)
        sides = zip(pairs, swapped, phrases, strict=True)
        source, target = (Ragged.joined(side).select(order) for side in sides)
        return source, target


def _fits(pairs: RaggedPairs, longest: tuple[int, int]) -> np.ndarray:
    return (pairs[0].lengths < longest[0]) & (pairs[1].lengths < longest[1])
