"""The rows that are being cleaned, in a temporary file, so that only a few numbers for each are in memory."""

from array import array
from bisect import bisect_right
from collections.abc import Iterator
from typing import IO

import numpy as np

from nmt.formats.reader import Pair
from nmt.system.terminal import pairs_bar

BLOCK_BYTES, BLOCK_ROWS = 1 << 20, 10_000


class RowStore:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._offsets, self._lines = array("q", [0]), array("q")
        self._lengths = array("i"), array("i")
        self._files: dict[int, str] = {}
        self.names: list[str] = []
        self.starts: list[int] = []  # the first row of each corpus
        self.left_out: dict[int, str] = {}  # rows that are only to be reported, each with its reason

    def __len__(self) -> int:
        return len(self._lines)

    def begin_corpus(self, name: str) -> None:
        self.names.append(name)
        self.starts.append(len(self))

    def add(self, line: int, pair: Pair) -> None:
        """All rows are added before any is read. Neither side holds a line feed."""
        written = self._file.write(f"{pair[0]}\n{pair[1]}\n".encode(errors="surrogatepass"))
        self._offsets.append(self._offsets[-1] + written)
        self._lines.append(line)
        self._lengths[0].append(len(pair[0]))
        self._lengths[1].append(len(pair[1]))

    def leave_out(self, line: int, reason: str, pair: Pair, file: str | None = None) -> None:
        self.left_out[len(self)] = reason
        if file:
            self._files[len(self)] = file
        self.add(line, pair)

    def place(self, row: int) -> tuple[int, str, int]:
        """The corpus, its file and the line."""
        corpus = bisect_right(self.starts, row) - 1
        return corpus, self._files.get(row) or self.names[corpus], self._lines[row]

    def lengths(self) -> tuple[np.ndarray, np.ndarray]:
        return np.array(self._lengths[0]), np.array(self._lengths[1])

    def pairs(self, rows: np.ndarray, targets: np.ndarray | None = None) -> list[Pair]:
        """`targets` are the rows whose targets go with these sources."""
        pairs = [self._read(row, row + 1)[0] for row in rows.tolist()]
        if targets is not None:
            for at in np.flatnonzero(rows != targets).tolist():
                pairs[at] = pairs[at][0], self._read(targets[at], targets[at] + 1)[0][1]
        return pairs

    def with_both_sides(self, rows: slice) -> np.ndarray:
        return np.flatnonzero(np.minimum(self._lengths[0][rows], self._lengths[1][rows])) + int(rows.start)

    def sample(self, rows: slice, most: int) -> list[Pair]:
        """Evenly spread."""
        whole = self.with_both_sides(rows)
        return self.pairs(whole[:: len(whole) // most + 1])

    def blocks(self, activity: str) -> Iterator[tuple[slice, list[Pair]]]:
        with pairs_bar(activity, len(self)) as bar:
            start = 0
            while start < len(self):
                stop = bisect_right(self._offsets, self._offsets[start] + BLOCK_BYTES)
                stop = min(stop, start + BLOCK_ROWS, len(self))
                yield slice(start, stop), self._read(start, stop)
                bar.update(stop - start)
                start = stop

    def _read(self, start: int, stop: int) -> list[Pair]:
        self._file.seek(self._offsets[start])
        data = self._file.read(self._offsets[stop] - self._offsets[start])
        sides = data.decode(errors="surrogatepass").split("\n")
        return list(zip(sides[:-1:2], sides[1::2], strict=True))
