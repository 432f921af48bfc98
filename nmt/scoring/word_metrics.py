"""Exact-match accuracy and symbol error rate, as counts for each line that add up over a test set."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np
from rapidfuzz.distance import Levenshtein

from nmt.errors import UsageError
from nmt.text.units import LineShape, is_unspaced, shape_of

MOST_SYMBOLS = 20_000  # in one line; the edit distance takes time by the square
MEAN_WORDS = 3  # in a line whose characters are counted
SAMPLE_LINES = 5000


def percentage(totals: Sequence[float]) -> float:
    return 100 * totals[0] / max(totals[1], 1)


def are_words(references: Sequence[str]) -> bool:
    return shape_of(_some(references)) is not LineShape.TEXT


def _some(lines: Sequence[str]) -> list[str]:
    return [line for line in lines[:: len(lines) // SAMPLE_LINES + 1] if line.strip()] or [""]


def counts_characters(references: Sequence[str], tokenize: str) -> bool:
    """Whether symbols are characters, and not what spaces set apart."""
    if tokenize in ("char", "none"):
        return tokenize == "char"
    some = _some(references)
    if shape_of(some) is LineShape.SYMBOLS:
        return False
    return is_unspaced(some) or fmean(len(line.split()) for line in some) <= MEAN_WORDS


def edit_counts(rows: Sequence[Sequence[str]], by_character: bool) -> np.ndarray:
    """(lines, 2): the edits from each row's hypothesis to its nearest reference, and that one's length."""
    nearest = []
    for number, row in enumerate(rows, 1):
        split: list[Sequence[str]] = [line if by_character else line.split() for line in row]
        if (size := max(map(len, split))) > MOST_SYMBOLS:
            raise UsageError(
                f"line {number} has {size:,} symbols, and SER takes at most {MOST_SYMBOLS:,} a line"
            )
        counts = [(Levenshtein.distance(split[0], reference), len(reference)) for reference in split[1:]]
        nearest.append(min(counts, key=lambda each: (each[0], -each[1])))
    return np.array(nearest, np.float64)
