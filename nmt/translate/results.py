"""What a translation is."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

# From the least trusted to the most. A repaired translation is a near match's, with what differs put right.
Origin = Literal["machine", "repaired", "memory", "correction"]


class MemoryMatch(NamedTuple):
    source: str
    target: str
    score: float  # 100 is an exact match


@dataclass
class Translation:
    """One translation of one line.

    The pieces are what the model itself read and wrote, with the end mark `</s>` after each sentence.
    """

    text: str = ""
    score: float = 0.0  # what the search ranks by; for several sentences, their mean
    pieces: list[str] = field(default_factory=list)
    log_probabilities: list[float] = field(default_factory=list)  # of each piece
    source_pieces: list[str] = field(default_factory=list)
    # These two are filled with `attention=True`.
    alignment: list[tuple[int, int]] = field(default_factory=list)  # source word, target word; from 0
    attention_by_part: list[np.ndarray] = field(default_factory=list, compare=False, repr=False)
    # These three are left empty by `raw=True`.
    confidence: float | None = None  # from 0 to 1; that of the least sure sentence
    warnings: dict[str, str] = field(default_factory=dict)  # by name, with what each is about
    match: MemoryMatch | None = None  # the memory's closest
    origin: Origin = "machine"  # that of its least trusted sentence
    langs: tuple[str, str] = field(default=("", ""), compare=False)  # that it is from and into

    @property
    def attention(self) -> np.ndarray:
        """(pieces, source pieces), averaged over the heads."""
        whole = np.zeros((len(self.pieces), len(self.source_pieces)), np.float32)
        for rows, columns, block in self.attention_blocks():
            whole[rows, columns] = block
        return whole

    def attention_blocks(self) -> Iterator[tuple[slice, slice, np.ndarray]]:
        """Each part's pieces, its source pieces, and the attention between them."""
        if self.pieces and not self.attention_by_part:
            raise ValueError("search with attention=True to get the attention")
        row = column = 0
        for block in self.attention_by_part:
            yield slice(row, row + block.shape[0]), slice(column, column + block.shape[1]), block
            row, column = row + block.shape[0], column + block.shape[1]
