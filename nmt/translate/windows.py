"""Groups lines into windows, and overlaps the work on one with that on its neighbours."""

from collections.abc import Callable, Iterable, Iterator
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
