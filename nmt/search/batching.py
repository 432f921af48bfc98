"""Groups sentences of like length into batches."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple


class Budget(NamedTuple):
    """How much is done at once."""

    lines: int  # read and sorted together
    rows: int  # hypotheses in a batch
    slots: int  # rows times source length
    logits: int  # rows times vocabulary


BUDGETS = {
    "cpu": Budget(lines=1024, rows=320, slots=1 << 14, logits=1 << 24),
    "cuda": Budget(lines=4096, rows=2560, slots=1 << 16, logits=1 << 25),
}


def batches(lengths: Sequence[int], most: int, slots: int) -> Iterator[list[int]]:
    """Indices by falling length, up to `most` in a batch and `slots` with padding, but at least one."""
    order = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    start = 0
    while start < len(order):
        size = max(1, min(most, slots // lengths[order[start]]))
        yield order[start : start + size]
        start += size
