"""A validation set drawn from the training stream, the same whatever the seed or the pairs' order."""

import heapq
import zlib
from collections.abc import Iterable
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

    def __init__(self, most: int) -> None:
        self._most = most
        self._held: dict[str, HeldPair] = {}
        self._highest_first: list[tuple[int, str]] = []  # a heap of (-hash, source)
        self._shortest = (float("inf"), "")

    def offer(self, pairs: Iterable[tuple[str, str]], corpus: int) -> None:
        held, heap = self._held, self._highest_first
        for source, target in pairs:
            if len(source) + len(target) <= self._shortest[0]:
                self._shortest = min(self._shortest, (len(source) + len(target), source))
            if source in held:
                held[source].copies += 1
                continue
            entry = (-zlib.crc32(source.encode()), source)
            if len(heap) <= self._most:
                heapq.heappush(heap, entry)
            elif entry > heap[0]:
                del held[heapq.heapreplace(heap, entry)[1]]
            else:
                continue
            held[source] = HeldPair(source, target, corpus)

    def choose(self, total: int) -> list[HeldPair]:
        """At least one of `total` pairs, unless they all have one source."""
        # The shortest pair stays, so that holding out never takes the only one within the length limit.
        candidates = [
            self._held[source]
            for _, source in sorted(self._highest_first, reverse=True)
            if source != self._shortest[1]
        ]
        chosen, room = [], total * LARGEST_SHARE
        for pair in candidates:
            if pair.copies <= room:
                chosen.append(pair)
                room -= pair.copies
        return chosen[: self._most] or sorted(candidates, key=lambda pair: pair.copies)[:1]
