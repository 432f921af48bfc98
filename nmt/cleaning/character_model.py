"""A character trigram model, and the text that it reads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nmt.alignment.line_arrays import SPACE, letters_of
from nmt.arrays.ragged import MULTIPLIER, Ragged, look_up
from nmt.formats.reader import Pair

SLOT_BITS = 18
BLOCK = 128  # code points; a letter that was never seen is as likely as its part of Unicode
BACKOFF = np.float32(8)  # occurrences of a context at which it is trusted as much as the shorter one
LINE_BITS = np.uint64(20)  # the top of a word's key, so that keys are nearly in order and quick to look up


class Spelling(NamedTuple):
    """One side of some pairs. Words that the other side has too are left out: they belong to no language."""

    grams: np.ndarray  # (6, letters): its block; slots of its 1, 2 and 3-gram, and of the last two's contexts
    words: Ragged  # of letters
    lines: Ragged  # of words
    letters: np.ndarray  # in each line
    all_letters: np.ndarray  # with those left out


class _Words(NamedTuple):
    keys: np.ndarray  # a hash of the word and its line
    sizes: np.ndarray  # with its space
    lines: np.ndarray


def spellings_of(pairs: Sequence[Pair]) -> tuple[Spelling, Spelling]:
    source, target = (letters_of([pair[side] for pair in pairs]) for side in (0, 1))
    left, right = _words(source), _words(target)
    kept = look_up(np.sort(right.keys), left.keys) < 0, look_up(np.sort(left.keys), right.keys) < 0
    return _spelling(source, left, kept[0]), _spelling(target, right, kept[1])


def spelling_of(lines: Sequence[str]) -> Spelling:
    letters = letters_of(lines)
    words = _words(letters)
    return _spelling(letters, words, np.ones(len(words.sizes), bool))


class CharacterModel:
    """Learned from the chosen lines of some spellings, and interpolated down to the blocks of Unicode."""

    def __init__(self, *parts: tuple[Spelling, np.ndarray]) -> None:
        grams = np.hstack([text.grams[:, np.repeat(chosen, text.letters)] for text, chosen in parts])
        self._counts = [np.bincount(each, minlength=1 << SLOT_BITS).astype(np.float32) for each in grams]
        self._total = np.float32(grams.shape[1] + 1)
        self._kinds = np.float32(np.count_nonzero(self._counts[1]) + 1)

    def surprisal(self, text: Spelling, learned: np.ndarray | None = None, order: int = 3) -> np.ndarray:
        """Of each word, in nats. The letters of a line that it `learned` from do not count for themselves."""
        own = np.float32(0) if learned is None else np.repeat(learned.astype(np.float32), text.letters)

        def seen(table: int) -> np.ndarray:
            return np.maximum(self._counts[table].take(text.grams[table]) - own, 0)

        chance = (seen(0) + np.float32(0.01)) / (self._total * BLOCK)
        chance = (seen(1) + self._kinds * chance) / (self._total + self._kinds)
        for length in range(2, order + 1):
            context = seen(length + 2)
            chance = (seen(length) + BACKOFF * chance) / (context + BACKOFF)
        return -text.words.sums(np.log(np.minimum(chance, 1)))


def _words(letters: Ragged) -> _Words:
    sizes = np.diff(np.flatnonzero(letters.tokens == SPACE), prepend=-1)
    words = Ragged.packed(letters.tokens, sizes)
    lines = np.searchsorted(letters.starts, words.starts, side="right") - 1
    hashes = words.hashes() * MULTIPLIER >> LINE_BITS
    return _Words(lines.astype(np.uint64) << np.uint64(64) - LINE_BITS | hashes, sizes, lines)


def _spelling(letters: Ragged, words: _Words, kept: np.ndarray) -> Spelling:
    codes = np.append([SPACE, SPACE], letters.tokens[np.repeat(kept, words.sizes)]).astype(np.uint32)
    multiplier, shift = np.uint32(0x9E3779B1), np.uint32(32 - SLOT_BITS)
    unigrams = codes * multiplier
    bigrams = (unigrams[:-1] + codes[1:]) * multiplier
    # A word starts afresh, so that a line's score does not depend on the line before it.
    before = np.where(codes[1:-1] == SPACE, unigrams[1:-1], bigrams[:-1])
    trigrams = (before + codes[2:]) * multiplier
    hashes = [unigrams[2:], bigrams[1:], trigrams, unigrams[1:-1], before]
    sizes = words.sizes[kept]
    lines = Ragged.packed(sizes, np.bincount(words.lines[kept], minlength=len(letters.lengths)))
    grams = np.empty((1 + len(hashes), len(codes) - 2), np.intp)
    np.floor_divide(codes[2:], BLOCK, out=grams[0])
    for row, each in zip(grams[1:], hashes, strict=True):
        np.right_shift(each, shift, out=row)
    return Spelling(grams, Ragged.packed(codes[2:], sizes), lines, lines.sums(sizes), letters.lengths)
