"""Finds the words in token arrays, without decoding them.

A word is a run of pieces with letters or digits, or one piece of a script without spaces. It is known by a
hash of its lower-case spelling, which is the same however it is cut into pieces, and in any vocabulary.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nmt.alignment.word_table import RUN_OR_WORD, UNSPACED_LETTER
from nmt.arrays.ragged import POWERS, Ragged, ranges
from nmt.text.subwords import WORD_START, Subwords, Vocabulary
from nmt.text.words import WORD_CHARACTER

OTHER, LETTERS, UNSPACED_LETTERS, SPACE, LATER_BYTE = range(5)  # the kinds of piece
BYTE_PIECE = re.compile("<0x([0-9A-F]{2})>")


class WordSpans(NamedTuple):
    """Word w is `tokens[starts[w] : ends[w]]`. Sentence n has the words from `offsets[n]` to the next."""

    starts: np.ndarray
    ends: np.ndarray
    hashes: np.ndarray
    spaced: np.ndarray  # bool: its first piece holds the space before it
    capital: np.ndarray  # bool: it starts with one
    number: np.ndarray  # bool: it starts with a digit
    plain: np.ndarray  # bool: none of its pieces holds punctuation too, as `5.` does
    hyphenated: np.ndarray  # bool: one mark, such as a hyphen or apostrophe, ties it to the word before
    sentences: np.ndarray
    offsets: np.ndarray


def hash_spellings(spellings: Sequence[bytes]) -> np.ndarray:
    lengths = np.fromiter(map(len, spellings), np.int64, len(spellings))
    return Ragged.packed(np.frombuffer(b"".join(spellings), np.uint8), lengths).hashes()


class WordFinder:
    def __init__(self, subwords: Subwords) -> None:
        pieces = [subwords.piece(id) for id in range(len(subwords))]
        texts = [piece.lstrip(WORD_START) for piece in pieces]
        described = [
            _describe_text(text) if subwords.is_text(id) else _describe_byte(text)
            for id, text in enumerate(texts)
        ]
        self._spellings = [spelling for _, spelling in described]
        self._sizes = np.array([len(spelling) for spelling in self._spellings])
        self._hashes = hash_spellings(self._spellings)
        self._spaced = np.array([piece.startswith(WORD_START) for piece in pieces])
        self._kinds = np.array([kind for kind, _ in described], np.int8)
        self._capitals = np.array([text[:1].isupper() for text in texts])
        self._mixed = np.array(
            [not (BYTE_PIECE.fullmatch(text) or RUN_OR_WORD.fullmatch(text)) for text in texts], np.uint64
        )
        self.digits = np.array([text[:1].isdecimal() for text in texts])

    def find(self, text: Ragged, tag_lengths: np.ndarray | int = 0) -> WordSpans:
        """`text` is packed, and has no empty sentence."""
        tokens = text.tokens.astype(np.intp)
        kinds, opens = self._kinds[tokens], self._spaced[tokens]
        kinds[ranges(text.starts, np.broadcast_to(tag_lengths, text.starts.shape))] = OTHER
        later = np.flatnonzero(kinds == LATER_BYTE)
        for _ in range(3):  # a character's bytes take the kind of its first
            kinds[later] = kinds[later - 1]
        before = np.roll(kinds, 1)
        before[text.starts] = OTHER
        inside = (kinds == LETTERS) | (kinds == UNSPACED_LETTERS)
        opens |= (before != LETTERS) | (kinds != LETTERS)
        opens[later] = False

        places = np.flatnonzero(inside)
        heads = np.flatnonzero(opens[places])
        starts, lengths, pieces = places[heads], np.diff(heads, append=len(places)), tokens[places]
        words, sizes = Ragged(pieces, heads, lengths), self._sizes[pieces]
        shifts = sizes.cumsum() - sizes
        shifts -= np.repeat(shifts[heads], lengths)
        terms = self._hashes[pieces] * np.append(np.uint64(1), POWERS).take(shifts, mode="clip")
        firsts = tokens[starts]
        after_space = (before[starts] == SPACE) & ~self._spaced[firsts]
        offsets = np.append(np.searchsorted(starts, text.starts), len(starts))
        attached = ~self._spaced[tokens]
        marks = attached & (kinds == OTHER) & (before == LETTERS)
        return WordSpans(
            starts=starts - after_space,
            ends=starts + lengths,
            hashes=words.sums(terms),
            spaced=after_space | self._spaced[firsts],
            capital=self._capitals[firsts],
            number=self.digits[firsts],
            plain=words.sums(self._mixed[pieces]) == 0,
            hyphenated=(attached & (kinds == LETTERS) & np.roll(marks, 1))[starts],
            sentences=np.repeat(np.arange(len(text.starts)), np.diff(offsets)),
            offsets=offsets,
        )

    def spell(self, text: Ragged, words: WordSpans, chosen: np.ndarray) -> list[str]:
        """The chosen words, in lower case."""
        lengths = words.ends[chosen] - words.starts[chosen]
        pieces = [self._spellings[id] for id in text.tokens[ranges(words.starts[chosen], lengths)].tolist()]
        ends = lengths.cumsum().tolist()
        return [
            b"".join(pieces[start:end]).decode(errors="replace")
            for start, end in zip([0, *ends], ends, strict=False)
        ]


def word_finders(vocabulary: Vocabulary) -> tuple[WordFinder, WordFinder]:
    source = WordFinder(vocabulary.source)
    return source, source if vocabulary.shared else WordFinder(vocabulary.target)


def _describe_text(text: str) -> tuple[int, bytes]:
    if UNSPACED_LETTER.search(text):
        return UNSPACED_LETTERS, text.lower().encode()
    return LETTERS if WORD_CHARACTER.search(text) else OTHER if text else SPACE, text.lower().encode()


def _describe_byte(piece: str) -> tuple[int, bytes]:
    """A character's first byte tells its script well enough. Special pieces and tags spell nothing."""
    match = BYTE_PIECE.fullmatch(piece)
    if not match:
        return OTHER, b""
    byte = bytes.fromhex(match[1])
    if b"\x80" <= byte <= b"\xbf":
        return LATER_BYTE, byte
    if b"\xe4" <= byte <= b"\xe9":
        return UNSPACED_LETTERS, byte
    letter = byte.isalnum() or b"\xc3" <= byte <= b"\xe1" or b"\xea" <= byte <= b"\xed"
    return LETTERS if letter else OTHER, byte.lower()
