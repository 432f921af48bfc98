"""Limits that keep a translation from looping and from stopping halfway, in pieces."""

from collections import deque
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

GROWTH = 3  # times as many pieces that a translation may take for what its source repeats
# The shares of the training targets that may break each limit. Three times is so seldom right that a network
# which may do it as often as they do does it far more often.
EXCEPTIONS, THRICE_EXCEPTIONS, SHORT_EXCEPTIONS = 0.01, 0.05, 0.002
LENGTH_SLACK = 4  # pieces added to both sides, since a ratio says little of a short line


class Limits(NamedTuple):
    """What one translation may not do. Zero sets no limit."""

    twice: int = 0  # no run of this many pieces comes twice
    thrice: int = 0  # or three times
    stutter: bool = False  # no word, and no run of words, comes three times in a row
    shortest: int = 0

    def are_broken(
        self, written: Sequence[int], inside_word: Sequence[bool], free: Container[int] = ()
    ) -> bool:
        """The `free` pieces may repeat."""
        return len(written) < self.shortest or any(
            self._is_too_much(written, at, runs, inside_word)
            for at, runs in enumerate(_echoes(written))
            if runs and written[at] not in free
        )

    def barred_after(self, written: list[int], inside_word: Sequence[bool]) -> set[int]:
        """The pieces that would repeat too much next."""
        (last,) = deque(_echoes(written), 1) or [{}]
        by_piece: dict[int, dict[int, int]] = {}
        for place, piece in enumerate(written):
            by_piece.setdefault(piece, {})[place] = last.get(place - 1, 0) + 1
        return {
            piece
            for piece, runs in by_piece.items()
            if self._is_too_much([*written, piece], len(written), runs, inside_word)
        }

    def _is_too_much(
        self, written: Sequence[int], at: int, runs: dict[int, int], inside_word: Sequence[bool]
    ) -> bool:
        """`runs` are the echoes of the piece `at`. A stutter inside a word, as in 1000, is none."""
        earlier = 0
        for place, length in runs.items():
            earlier += 0 < self.thrice <= length
            stutters = self.stutter and length >= 2 * (at - place) and not inside_word[written[place + 1]]
            if 0 < self.twice <= length or earlier == 2 or stutters:
                return True
        return False


@dataclass(frozen=True)
class TargetHabits:
    """What hardly any training target does, unless its source does. The defaults are for subwords."""

    twice: int = 12
    thrice: int = 4
    stutters: bool = False
    least_ratio: float = 0.0  # of a target's length to its source's, each with `LENGTH_SLACK`

    def limits_for(self, source: Sequence[int]) -> Limits:
        twice, thrice, stutters = _measure(source)
        twice, thrice = max(self.twice, _allowance(twice) + 1), max(self.thrice, _allowance(thrice) + 1)
        return Limits(twice, thrice, not (self.stutters or stutters), self.shortest_for(source))

    def shortest_for(self, source: Sequence[int]) -> int:
        return max(int(self.least_ratio * (len(source) + LENGTH_SLACK)) - LENGTH_SLACK, 0)


def count_habits(pairs: Sequence[tuple[Sequence[int], Sequence[int]]]) -> TargetHabits:
    sources, targets = (np.array([_measure(pair[side]) for pair in pairs]) for side in (0, 1))
    twice, thrice = (targets * (targets > _allowance(sources)))[:, :2].T
    twice, thrice = np.quantile(twice, 1 - EXCEPTIONS), np.quantile(thrice, 1 - THRICE_EXCEPTIONS)
    stutters = np.mean(targets[:, 2] > sources[:, 2]) > EXCEPTIONS
    ratios = [(len(target) + LENGTH_SLACK) / (len(source) + LENGTH_SLACK) for source, target in pairs]
    least_ratio = float(min(np.quantile(ratios, SHORT_EXCEPTIONS), np.median(ratios) / 2))
    return TargetHabits(max(int(twice) + 1, 4), max(int(thrice) + 1, 3), bool(stutters), least_ratio)


def has_repeats(pieces: Sequence[int]) -> bool:
    """Of three pieces together, or of one three times running. Without, nothing repeats too much."""
    if len(set(pieces)) > len(pieces) - 2:
        return False
    threes = set(zip(pieces, pieces[1:], pieces[2:], strict=False))
    return len(threes) < len(pieces) - 2 or any(a == b == c for a, b, c in threes)


def _allowance(run: Any) -> Any:
    """For a run that the source repeats. One of a piece or two is chance."""
    return (run > 2) * GROWTH * run


def _measure(pieces: Sequence[int]) -> tuple[int, int, bool]:
    """The longest run that comes twice, the longest that comes three times, and whether any does in a row."""
    twice, thrice, stutters = 0, 0, False
    for at, runs in enumerate(_echoes(pieces) if has_repeats(pieces) else ()):
        if runs:
            lengths = sorted([0, *runs.values()])
            twice, thrice = max(twice, lengths[-1]), max(thrice, lengths[-2])
            stutters |= any(length >= 2 * (at - place) for place, length in runs.items())
    return twice, thrice, stutters


def _echoes(pieces: Sequence[int]) -> Iterator[dict[int, int]]:
    """For each place, the earlier places of its piece, with the length of the run that ends at both."""
    places: dict[int, list[int]] = {}
    runs: dict[int, int] = {}
    for at, piece in enumerate(pieces):
        earlier = places.setdefault(piece, [])
        runs = {place: runs.get(place - 1, 0) + 1 for place in earlier}
        earlier.append(at)
        yield runs
