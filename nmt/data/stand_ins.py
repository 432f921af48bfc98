"""Made-up names and numbers, of the kinds that a corpus copies from source to target."""

import numpy as np

from nmt.data.habits import Habits
from nmt.data.word_spans import ranges

NUMBER_SHARE = 0.25  # of the stand-ins for words, where both kinds are copied
USES = 3  # of each stand-in, in one window: encoding is most of the cost


class StandIns:
    def __init__(self, habits: Habits, real_words: frozenset[str]) -> None:
        self._habits, self._real_words = habits, real_words
        self.any = habits.copies_names or habits.copies_numbers
        self._letters = np.frombuffer("".join([*habits.words, " "]).encode("utf-32-le"), "<u4")
        self._lengths = np.array([len(word) for word in habits.words], np.int64)
        self._starts = self._lengths.cumsum() - self._lengths
        letters, counts = np.unique(self._letters[:-1], return_counts=True)
        self._alphabet = letters[counts * 5000 >= counts.sum()]

    def draw(self, for_numbers: np.ndarray, rng: np.random.Generator) -> tuple[list[str], np.ndarray]:
        """Some stand-ins, and which of them each place takes. `for_numbers` marks the places of numbers."""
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
        """Each is the start of one word and bits of others, so that it has pieces like a real one."""
        parts = rng.choice([1, 2, 2, 2, 3, 3], count)
        ends, total = parts.cumsum(), int(parts.sum())
        words = rng.integers(len(self._lengths), size=total)
        sizes = np.minimum(rng.integers(2, 5, total), self._lengths[words])
        shifts = rng.integers(self._lengths[words] - sizes + 1)
        shifts[ends - parts] *= rng.random(count) < 0.5
        letters = self._letters[ranges(self._starts[words] + shifts, sizes)]
        odd = rng.random(len(letters)) < 0.1  # foreign names have letters that are rare here
        letters[odd] = rng.choice(self._alphabet, odd.sum())
        names = np.insert(letters, sizes.cumsum()[ends - 1], ord(" ")).tobytes().decode("utf-32-le").split()
        names = [name * 3 if name in self._real_words else name for name in names]
        if all(self._habits.capitals):
            names = [name.capitalize() for name in names]
        for index in np.flatnonzero(rng.random(count) < 0.15).tolist():
            names[index] += " " + names[index - 1].partition(" ")[0]
        return names

    def _numbers(self, count: int, rng: np.random.Generator) -> list[str]:
        values = rng.integers(10 ** rng.choice([1, 2, 2, 3, 3, 4, 4, 5, 6], count))
        numbers = [str(value) for value in values.tolist()]
        if marks := self._habits.separators:
            for index in np.flatnonzero((rng.random(count) < 0.25) & (values < 10_000)).tolist():
                numbers[index] += marks[index % len(marks)] + str(values[index - 1])[-2:].zfill(2)
        return numbers
