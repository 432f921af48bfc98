"""Groups work into windows of lines, and a window into batches."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Planned = TypeVar("Planned")
Found = TypeVar("Found")
Result = TypeVar("Result")

WINDOW_CHARACTERS = 1_000_000


def windows(items: Iterable[Item], most: int, size: Callable[[Item], int]) -> Iterator[list[Item]]:
    """Consecutive items, bounded in number and in characters, so that memory does not grow with a file."""
    window: list[Item] = []
    characters = 0
    for item in items:
        window.append(item)
        characters += size(item)
        if len(window) == most or characters >= WINDOW_CHARACTERS:
            yield window
            window, characters = [], 0
    if window:
        yield window


def batches(lengths: Sequence[int], most: int, slots: int) -> Iterator[list[int]]:
    """Indices by falling length, up to `most` in a batch and `slots` with padding, but at least one."""
    order = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    start = 0
    while start < len(order):
        size = max(1, min(most, slots // lengths[order[start]]))
        yield order[start : start + size]
        start += size


def overlapped(
    items: Iterator[Item],
    before: Callable[[Item], Planned],
    work: Callable[[Planned], Found],
    after: Callable[[Planned, Found], Result],
) -> Iterator[Result]:
    """`work` on one item, while a thread does `before` on the next and `after` on the last."""
    first = next(items, None)
    if first is None:
        return
    planned = before(first)
    finishing: Future[Result] | None = None
    with ThreadPoolExecutor(1) as helper:  # it starts no thread for a single item
        for item in items:
            following = helper.submit(before, item)
            found = work(planned)
            if finishing:
                yield finishing.result()
            finishing = helper.submit(after, planned, found)
            planned = following.result()
        found = work(planned)
        if finishing:
            yield finishing.result()
    yield after(planned, found)
