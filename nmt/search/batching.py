"""Groups sentences of like length into batches."""

from collections.abc import Iterator, Sequence


def batches(lengths: Sequence[int], most: int, slots: int) -> Iterator[list[int]]:
    """Indices by falling length, up to `most` in a batch and `slots` with padding, but at least one."""
    order = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    start = 0
    while start < len(order):
        size = max(1, min(most, slots // lengths[order[start]]))
        yield order[start : start + size]
        start += size
