"""What the counts say of any translation, whoever wrote it."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import pairwise

import numpy as np

from nmt.arrays.ragged import Ragged
from nmt.phrases.language_model import NULL, UNKNOWN
from nmt.phrases.model import PhraseModel
from nmt.phrases.tokens import bare, with_first_word

FLOOR = 1e-3  # of a word's summed probability, given the other side's words
COVERED = 0.1  # the same, from which a word counts as accounted for
EVIDENCE = (
    "language_model",
    "forward_words",  # Model 1's score of the translation, given the source
    "backward_words",
    "unexplained",  # words of the translation that no source word accounts for
    "uncovered",  # and the reverse
    "invented",  # words that neither the training targets nor the source have
    "words",
    "letters",
    "repeats",  # of two words together
)


def weigh(
    model: PhraseModel, sources: Sequence[list[str]], candidates: Sequence[Sequence[list[str]]]
) -> list[np.ndarray]:
    """For each source, (its candidates, len(EVIDENCE))."""
    found = [_word_evidence(model, *each) for each in zip(sources, candidates, strict=True)]
    fluency = model.language_model.score(Ragged.joined([text for text, _ in found]))
    parts = np.split(fluency, np.cumsum([len(lines) for lines in candidates])[:-1])
    return [np.column_stack([part, *columns]) for part, (_, columns) in zip(parts, found, strict=True)]


def word_probabilities(model: PhraseModel, source: list[str], words: Sequence[str]) -> np.ndarray:
    """(words, source words, 2): each way. A word translates its own spelling for certain."""
    probabilities = model.lexicon.look_up(
        np.array(model.source_ids(source)), np.array(model.target_ids(words), int)[:, None]
    )
    spellings = {bare(word): at for at, word in enumerate(source)}
    own, same = (np.array([spellings.get(bare(word), -1) for word in side], int) for side in (source, words))
    probabilities[same[:, None] == own] = 1
    return probabilities


def _word_evidence(
    model: PhraseModel, source: list[str], lines: Sequence[list[str]]
) -> tuple[Ragged, list[np.ndarray]]:
    numbers: dict[str, int] = {}
    usual = cache(partial(_usual_case, model))
    text = Ragged.of(
        [[numbers.setdefault(word, len(numbers)) for word in with_first_word(line, usual)] for line in lines]
    )
    words = list(numbers)
    counts = np.bincount(text.owners * len(words) + text.tokens, minlength=len(lines) * len(words))
    counts = counts.reshape(len(lines), len(words)).astype(np.float32)
    ids, probabilities = np.array(model.target_ids(words), int), word_probabilities(model, source, words)
    explained = probabilities[:, :, 0].sum(1) + model.lexicon.look_up(np.array(NULL), ids)[:, 0]
    covered = counts @ probabilities[:, :, 1]
    return text._replace(tokens=ids[text.tokens]), [
        counts @ np.log(explained + FLOOR),
        np.log(covered.clip(max=1) + FLOOR).sum(1),
        counts @ (explained < COVERED),
        (covered < COVERED).sum(1),
        counts @ ((ids == UNKNOWN) & (explained < 1)),
        text.lengths,
        counts @ np.array([len(word.strip()) / 10 for word in words]),
        np.array([max(len(line) - 1, 0) - len(set(pairwise(line))) for line in lines]),
    ]


def _usual_case(model: PhraseModel, word: str) -> str:
    """The one that is commoner inside a sentence, as the counts have it."""
    own, lower = model.target.counts[model.target_ids([word, word.lower()])]
    return word.lower() if lower > own else word
