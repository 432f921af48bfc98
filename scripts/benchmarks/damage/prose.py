"""Runs a corpus into two texts that no longer line up, and judges the pairs that are made of them."""

import random
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from damage.planting import Pair
from nmt.cleaning.line_filters import spelling_key
from nmt.text.sentences import TERMINALS

DELETED, MERGED = 0.03, 0.05
PARAGRAPH = (3, 8)  # lines; each side has breaks of its own


class Prose(NamedTuple):
    text: str
    origins: list[int]  # the corpus's lines that it holds
    keys: list[str]  # and their letters


def run_together(pairs: Sequence[Pair], seed: int) -> tuple[Prose, Prose]:
    """Deletes lines on each side, and makes one sentence of some neighbours among the targets."""
    rng, sides = random.Random(seed), []
    for side in (0, 1):
        origins = [index for index in range(len(pairs)) if rng.random() >= DELETED]
        text, left = [], rng.randint(*PARAGRAPH)
        for index in origins:
            if side and rng.random() < MERGED:
                text.append(pairs[index][side].rstrip(TERMINALS + " ") + " , ")
            else:
                left -= 1
                text.append(pairs[index][side] + (" " if left else "\n\n"))
                left = left or rng.randint(*PARAGRAPH)
        sides.append(Prose("".join(text), origins, [spelling_key(pairs[index][side]) for index in origins]))
    return sides[0], sides[1]


def judge_pairs(made: Sequence[Pair], prose: tuple[Prose, Prose]) -> tuple[int, int, int]:
    """How many pairs are right, how many of the corpus's lines they find, and how many could be found.

    A pair is right if its sides come from the same lines, and cover about the same share of them. A line
    that both texts have is found if right pairs cover most of it.
    """
    covered = [_coverage([pair[side] for pair in made], prose[side]) for side in (0, 1)]
    right, found = 0, dict[int, float]()
    for source, target in zip(*covered, strict=True):
        if (
            source
            and source.keys() == target.keys()
            and all(abs(source[i] - target[i]) < 0.3 for i in source)
        ):
            right += 1
            for index, share in source.items():
                found[index] = found.get(index, 0) + share
    possible = set(prose[0].origins) & set(prose[1].origins)
    return right, sum(share > 0.5 for share in found.values()), len(possible)


def _coverage(texts: Sequence[str], prose: Prose) -> list[dict[int, float]]:
    """For each text, in order, its share of each line that it comes from."""
    letters, ends, position, coverage = "".join(prose.keys), list(accumulate(map(len, prose.keys))), 0, []
    for key in map(spelling_key, texts):
        start, shares = letters.find(key, position), {}
        if key and start >= 0:
            position = start + len(key)
            for at in range(bisect_right(ends, start), bisect_right(ends, position - 1) + 1):
                if size := len(prose.keys[at]):
                    shares[prose.origins[at]] = (min(position, ends[at]) - max(start, ends[at] - size)) / size
        coverage.append(shares)
    return coverage
