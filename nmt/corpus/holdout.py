"""A validation set drawn from the training stream, the same whatever the seed or the pairs' order."""

import heapq
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass

LARGEST_SHARE = 0.05  # of the training pairs


@dataclass
class HeldPair:
    source: str
    target: str
    corpus: int
    copies: int = 1  # pairs with this source, all of which leave the training data


class Holdout:
    """Keeps the sources with the lowest hashes: a fair sample, in memory that does not grow."""

    def __init__(self, most: int, key: Callable[[str], str] = str) -> None:
        """Sources with the same `key` count as one."""
        self._most, self._key, self._offered = most, key, 0
        self._held: dict[str, HeldPair] = {}
        self._highest_first: list[tuple[int, str]] = []  # a heap of (-hash, key)
        self._shortest = (float("inf"), "")

    def offer(self, pairs: Iterable[tuple[str, str]], corpus: int) -> None:
        held, heap = self._held, self._highest_first
        for source, target in pairs:
            key = self._key(source)
            self._offered += 1
            if len(source) + len(target) <= self._shortest[0]:
                self._shortest = min(self._shortest, (len(source) + len(target), key))
            if key in held:
                held[key].copies += 1
                continue
            entry = (-zlib.crc32(key.encode()), key)
            if len(heap) <= self._most:
                heapq.heappush(heap, entry)
            elif entry > heap[0]:
                del held[heapq.heapreplace(heap, entry)[1]]
            else:
                continue
            held[key] = HeldPair(source, target, corpus)

    def choose(self) -> list[HeldPair]:
        """At least one pair, unless they all have one source."""
        # The shortest pair stays, so that holding out never takes the only one within the length limit.
        lowest_first = sorted(self._highest_first, reverse=True)
        candidates = [self._held[key] for _, key in lowest_first if key != self._shortest[1]]
        chosen, room = [], self._offered * LARGEST_SHARE
        for pair in candidates:
            if pair.copies <= room:
                chosen.append(pair)
                room -= pair.copies
        return chosen[: self._most] or sorted(candidates, key=lambda pair: pair.copies)[:1]
