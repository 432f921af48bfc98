"""How much likelier two lengths are as a translation than by chance (Gale and Church, 1993)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

PADDING = 0.1  # of the mean length, added to each, since a few characters say little about a short sentence
WIDEST, NARROWEST = 0.2, 0.05  # the spread of the log ratio of lengths, at the mean length
LOOSE = 0.04  # the share of translations whose length says nothing
TAILS = 6.0  # degrees of freedom
LEVELS = np.arange(np.log(PADDING), 5, 0.03, dtype=np.float32)  # of the log length, in the table


@dataclass(frozen=True)
class LengthEvidence:
    means: tuple[float, float]  # characters on each side
    variety: float  # the standard deviation of the log lengths
    spread: float = WIDEST

    @classmethod
    def of_unpaired(cls, source: np.ndarray, target: np.ndarray) -> "LengthEvidence":
        """From the lengths of two texts that say the same, however they are aligned."""
        means = max(float(source.mean()), 1), max(float(target.mean()), 1)
        logs = np.log(np.concatenate([source / means[0], target / means[1]]) + PADDING)
        return cls(means, max(float(logs.std()), NARROWEST))

    @classmethod
    def of_pairs(cls, source: np.ndarray, target: np.ndarray) -> "LengthEvidence":
        """The spread comes from the closer half, so that wrong pairs hardly widen it."""
        rough = cls.of_unpaired(source, target)
        left, right = rough._logs(source, target)
        spread = float(np.median(np.abs(right - left) * np.exp((left + right) / 4))) / 0.72
        return cls(rough.means, rough.variety, min(max(spread, NARROWEST), WIDEST))

    def of(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """In nats, for lengths in characters."""
        return self.table[self.levels(source, target)]

    def levels(self, source: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where these lengths are in the table."""
        left, right = self._logs(source, target)
        return np.searchsorted(LEVELS[:-1], left), np.searchsorted(LEVELS[:-1], right)

    @cached_property
    def table(self) -> np.ndarray:
        middle, gap = (LEVELS[:, None] + LEVELS) / 2, np.square(LEVELS[:, None] - LEVELS)
        # The difference has this variance in a translation, and twice the lengths' own by chance.
        variance = np.float32(self.spread**2) * np.exp(-np.clip(middle, -2, 1))
        chance = np.maximum(variance, np.float32(2 * self.variety**2))
        tails = (TAILS + 1) / 2 * (np.log1p(gap / (TAILS * chance)) - np.log1p(gap / (TAILS * variance)))
        return np.log(LOOSE + (1 - LOOSE) * np.sqrt(chance / variance) * np.exp(tails))

    def _logs(self, source: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shares = source.astype(np.float32) / self.means[0], target.astype(np.float32) / self.means[1]
        return np.log(shares[0] + PADDING), np.log(shares[1] + PADDING)
