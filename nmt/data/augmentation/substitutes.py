"""Made-up names and numbers, of the kinds that a corpus copies from source to target."""

import numpy as np

from nmt.data.augmentation.copy_statistics import CopyStatistics
from nmt.text.subwords import WORD_START

NUMBER_SHARE = 0.2  # of the substitutes for words, where both kinds are copied
USES = 2  # of each substitute, in one window: encoding is most of the cost
LONGEST_START, LONGEST_SEQUEL = 5, 5  # letters; longer pieces are words, and seldom part of a name
SEQUELS = (1, 1, 2, 2, 2, 3)  # pieces after a name's first
LETTER_SHARE = 0.3  # of a name's pieces
TWO_WORD_SHARE = 0.12
SEPARATED_SHARE = 0.2
DIGITS = (1, 2, 2, 3, 3, 4, 4, 5, 6)


class Substitutes:
    def __init__(self, habits: CopyStatistics, pieces: list[str], real_words: frozenset[str]) -> None:
        self._habits, self._real_words = habits, real_words
        self.any = habits.copies_names or habits.copies_numbers
        self._capitals, alphabet = all(habits.capitals), {WORD_START, *habits.letters}
        pieces = [piece for piece in pieces if alphabet.issuperset(piece.lower())]
        starts = [piece[1:] for piece in pieces if piece[0] == WORD_START and len(piece) <= LONGEST_START + 1]
        self._starts = [text for text in starts if text and text[0].isupper() == self._capitals]
        self._sequels = [
            piece
            for piece in pieces
            if len(piece) <= LONGEST_SEQUEL and piece == piece.lower() and WORD_START not in piece
        ]

    def draw(self, for_numbers: np.ndarray, rng: np.random.Generator) -> tuple[list[str], np.ndarray]:
        """Some substitutes, and which of them each place takes. `for_numbers` marks the places of numbers."""
        share = NUMBER_SHARE if self._habits.copies_names else 1
        numeric = (for_numbers | (rng.random(len(for_numbers)) < share)) & self._habits.copies_numbers
        texts: list[str] = []
        picks = np.zeros(len(numeric), np.int64)
        for places, make in ((numeric, self._numbers), (~numeric, self._names)):
            if size := int(places.sum()):
                # In turn, so that the places of one sentence get different ones.
                count = min(size, size // USES + 8)
                picks[places] = len(texts) + np.arange(size) % count
                texts += make(count, rng)
        return texts, picks

    def _names(self, count: int, rng: np.random.Generator) -> list[str]:
        """Short pieces drawn evenly, since a model copies only the pieces that it has seen copied."""
        sizes = rng.choice(SEQUELS, count)
        ends = sizes.cumsum().tolist()
        starts, sequels = self._pieces(self._starts, count, rng), self._pieces(self._sequels, ends[-1], rng)
        bounds = zip(starts, [0, *ends], ends, strict=False)
        names = [(start + "".join(sequels[first:end])).lower() for start, first, end in bounds]
        names = [name * 3 if name in self._real_words else name for name in names]
        if self._capitals:
            names = [name.capitalize() for name in names]
        for index in np.flatnonzero(rng.random(count) < TWO_WORD_SHARE).tolist():
            names[index] += " " + names[index - count // 2].partition(" ")[0]
        return names

    def _pieces(self, pieces: list[str], count: int, rng: np.random.Generator) -> list[str]:
        letters = self._habits.letters
        choices, single = [*letters, *pieces], (rng.random(count) < LETTER_SHARE) | (not pieces)
        return [choices[pick] for pick in rng.integers(np.where(single, len(letters), len(choices))).tolist()]

    def _numbers(self, count: int, rng: np.random.Generator) -> list[str]:
        values = rng.integers(10 ** rng.choice(DIGITS, count))
        numbers = [str(value) for value in values.tolist()]
        if marks := self._habits.separators:
            for index in np.flatnonzero((rng.random(count) < SEPARATED_SHARE) & (values < 10_000)).tolist():
                numbers[index] += f"{marks[index % len(marks)]}{values[index - 1] % 100:02}"
        return numbers
