"""The phrase table, and the word-for-word probabilities beside it."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from nmt.arrays.ragged import MULTIPLIER, Ragged, look_up

LONGEST_PHRASE = 6  # tokens, on either side
FLOOR = 1e-4  # the least probability of one word given another


class Feature(IntEnum):
    """What the decoder weighs. A phrase pair has those before `LANGUAGE_MODEL`; a whole path has all."""

    FORWARD = 0  # log p(target | source)
    BACKWARD = 1
    FORWARD_WORDS = 2  # the same, word by word
    BACKWARD_WORDS = 3
    RARITY = 4  # one over the count
    PHRASES = 5
    WORDS = 6
    LETTERS = 7  # in tens
    DROPPED = 8  # a source word has no translation
    SPELLING = 9  # how much rarer its words' letter pairs are in the validation targets than in training's
    COPIED = 10
    GUESSED = 11  # how unlike the word is the known one that stands in for it
    LANGUAGE_MODEL = 12
    DISTORTION = 13  # source words jumped over
    ORIENTATION = 14  # the log-probability that each phrase comes as it does after the one before


STORED_FEATURES, PAIR_FEATURES = Feature.COPIED, Feature.LANGUAGE_MODEL
STARTING_WEIGHTS = np.array([0.6, 0.5, 0.4, 0.5, -1.1, 0, 3.7, 0.3, -1.3, 0.5, 0.5, -4.5, 1, -0.5, 0.6])
IN_ORDER, AHEAD, BACK = range(3)  # where a phrase's source starts, from the end of the one before


def span_hashes(words: np.ndarray) -> np.ndarray:
    """(LONGEST_PHRASE, N): of the one, two or more words from each place on. Those past the end are void."""
    padded = np.append(words + 1, np.zeros(LONGEST_PHRASE, words.dtype)).astype(np.uint64)
    hashes = np.empty((LONGEST_PHRASE, len(words)), np.uint64)
    last = np.zeros(len(words), np.uint64)
    for size in range(LONGEST_PHRASE):
        hashes[size] = last = ((last ^ last >> np.uint64(29)) + padded[size : size + len(words)]) * MULTIPLIER
    return hashes


@dataclass(frozen=True, eq=False)
class PhraseTable:
    """Source phrases by their rising hashes, each with a run of entries."""

    hashes: np.ndarray
    entry_counts: np.ndarray
    words: np.ndarray  # every entry's target, end to end
    lengths: np.ndarray
    features: np.ndarray  # (entries, STORED_FEATURES)
    orientations: np.ndarray  # (entries, 3) log-probabilities
    fluency: np.ndarray  # the language model's score of the target alone

    @cached_property
    def first_entries(self) -> np.ndarray:
        return self.entry_counts.cumsum(dtype=np.int64) - self.entry_counts

    @cached_property
    def targets(self) -> Ragged:
        return Ragged.packed(self.words, self.lengths.astype(np.int64))

    def is_sound(self, target_words: int) -> bool:
        entries = len(self.lengths)
        shapes = [each.shape for each in (self.entry_counts, self.features, self.orientations, self.fluency)]
        return (
            shapes == [self.hashes.shape, (entries, STORED_FEATURES), (entries, 3), (entries,)]
            and self.entry_counts.dtype == self.lengths.dtype == np.uint8
            and (self.entry_counts.sum(), self.lengths.sum()) == (entries, len(self.words))
            and self.words.dtype == np.int32
            and 0 <= self.words.min(initial=0) <= self.words.max(initial=0) < target_words
        )


@dataclass(frozen=True, eq=False)
class LexicalTable:
    keys: np.ndarray  # rising: the source word, shifted left by 32, plus the target word
    probabilities: np.ndarray  # (keys, 2): of the target word given the source word, and the reverse

    def look_up(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """The ids broadcast, and the result has one more axis for the two directions."""
        places = look_up(self.keys, source.astype(np.int64) << 32 | target)
        probabilities = np.zeros((*places.shape, 2), np.float32)
        probabilities[places >= 0] = self.probabilities[places[places >= 0]]
        return probabilities

    def is_sound(self, target_words: int) -> bool:
        return self.keys.dtype == np.int64 and self.probabilities.shape == (*self.keys.shape, 2)
