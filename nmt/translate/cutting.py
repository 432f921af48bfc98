"""Where a text that is too long for the model is cut."""

import re
from itertools import pairwise

# Each pattern ends where a cut may fall.
CLAUSE_END = re.compile(r"[.,;:–—،]\s|[，；：、]")
SPACE = re.compile(r"\s")
ANY_CHARACTER = re.compile(r"\S")


def even_cuts(text: str, load: float) -> list[int]:
    """For a text that is `load` times too much. A huge one is cut many ways at once, to stay linear."""
    count = int(1.6 * load) if load > 8 else 2
    bounds = [len(text) * index // (count - 1) for index in range(count)]
    return list(filter(None, (_middle_cut(text, start, end) for start, end in pairwise(bounds))))


def _middle_cut(text: str, start: int, end: int) -> int | None:
    """The best place near the middle; None if the part is one character."""
    middle, quarter = (start + end) // 2, (end - start) // 4
    for pattern, margin in ((CLAUSE_END, quarter), (SPACE, 0), (ANY_CHARACTER, 0)):
        found = (match.end() for match in pattern.finditer(text, start + margin, end - margin))
        if cuts := [cut for cut in found if cut < end]:
            return min(cuts, key=lambda cut: abs(cut - middle))
    return None
