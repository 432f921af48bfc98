"""In how many pairs a word was seen, which tells whether it may be shared."""

from collections.abc import Hashable, Iterable

import numpy as np

PUBLIC_PAIRS = 10  # a name or a number that fewer pairs have is private


def origins_of(pairs: Iterable[tuple[Hashable, Hashable]]) -> np.ndarray:
    """Pairs that share a side, as a real one does with those that boosting made of it, count as one."""
    firsts: dict[Hashable, int] = {}
    origins = []
    for at, (source, target) in enumerate(pairs):
        origins.append(min(firsts.get(source, at), firsts.get(target, at)))
        firsts[source] = firsts[target] = origins[-1]
    return np.array(origins, np.int64)
