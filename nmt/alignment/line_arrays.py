"""Lines as arrays of letters and of words, with no vocabulary and no loop over characters."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np
import regex

from nmt.arrays.ragged import MULTIPLIER, Ragged
from nmt.formats.reader import Pair
from nmt.text.words import CJK, UNSPACED_CHARACTER

STEM = 5  # letters that stand for a word, so that a small corpus sees its inflected forms as one
UNSPACED_STEM = 3  # in Thai and the like, every letter starts a word of this many
SPACE = ord(" ")


class Character(IntEnum):
    UNSEEN = 0
    SPACE = 1
    SIGN = 2
    DIGIT = 3
    LETTER = 4
    MARK = 5
    UNSPACED = 6
    IDEOGRAPH = 7


_KINDS = np.zeros(0x110000, np.uint8)  # by code point, filled in as they are met
_KIND_PATTERN = regex.compile(r"(?P<LETTER>\p{L})|(?P<MARK>[\p{M}\p{Cf}])|(?P<DIGIT>\d)|(?P<SIGN>\S)")


def letters_of(lines: Sequence[str]) -> Ragged:
    """Code points in lower case, with one space after each run of letters and nothing else."""
    codes, kinds, ends = _decoded(lines)
    is_letter = kinds >= Character.LETTER
    kept = is_letter | np.roll(is_letter, 1)
    return Ragged.packed(np.where(is_letter, codes, SPACE)[kept], np.diff(kept.cumsum()[ends], prepend=0))


def words_of(lines: Sequence[str]) -> Ragged:
    """A hash for each word's stem, each number, each sign and each Chinese or Japanese character."""
    codes, kinds, ends = _decoded(lines)
    runs_on = (kinds >= Character.DIGIT) & (kinds <= Character.MARK)
    alone = (kinds == Character.SIGN) | (kinds >= Character.UNSPACED)
    starts = np.flatnonzero(alone | (runs_on & ~np.roll(runs_on, 1) & (kinds != Character.MARK)))
    spaced, unspaced = runs_on[starts], kinds[starts] == Character.UNSPACED
    hashes = codes[starts].astype(np.uint64)
    for step in range(1, STEM):
        following = kinds.take(starts + step, mode="clip")
        spaced &= (following >= Character.DIGIT) & (following <= Character.MARK)
        unspaced &= (following >= Character.MARK) & (following <= Character.UNSPACED) & (step < UNSPACED_STEM)
        longer = hashes * MULTIPLIER + codes.take(starts + step, mode="clip")
        hashes = np.where(spaced | unspaced, longer, hashes)
    return Ragged.packed(hashes, np.diff(np.searchsorted(starts, ends), prepend=0))


def lengths_of(lines: Sequence[str]) -> np.ndarray:
    return np.fromiter(map(len, lines), np.int32, len(lines))


def side_lengths(pairs: Sequence[Pair]) -> tuple[np.ndarray, np.ndarray]:
    return lengths_of([pair[0] for pair in pairs]), lengths_of([pair[1] for pair in pairs])


def _decoded(lines: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Code points, their kinds, and where the line feed after each line is. A line holds none itself."""
    codes = np.frombuffer("\n".join([*lines, ""]).lower().encode("utf-32-le", "replace"), np.uint32)
    kinds = _KINDS.take(codes)
    if not kinds.all():
        for code in np.unique(codes[kinds == Character.UNSEEN]).tolist():
            _KINDS[code] = _kind_of(chr(code))
        kinds = _KINDS.take(codes)
    return codes, kinds, np.flatnonzero(codes == ord("\n"))


def _kind_of(character: str) -> Character:
    found = _KIND_PATTERN.match(character)
    kind = Character[found.lastgroup] if found and found.lastgroup else Character.SPACE
    if kind == Character.LETTER and UNSPACED_CHARACTER.match(character):
        return Character.IDEOGRAPH if CJK.match(character) else Character.UNSPACED
    return kind
