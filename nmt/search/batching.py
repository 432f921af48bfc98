"""Groups sentences of like length into batches."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple, TypeVar

Result = TypeVar("Result")


class Budget(NamedTuple):
    """How much is done at once."""

    lines: int  # read and sorted together
    rows: int  # hypotheses in a batch
    slots: int  # rows times source length
    logits: int  # rows times vocabulary
    workers: int = 0  # processes for the text stages of a long input


BUDGETS = {
    "cpu": Budget(lines=1024, rows=320, slots=1 << 14, logits=1 << 24),
    "cuda": Budget(lines=4096, rows=2560, slots=1 << 16, logits=1 << 25, workers=10),
}


def batches(lengths: Sequence[int], most: int, slots: int) -> Iterator[list[int]]:
    """Indices by falling length, up to `most` in a batch and `slots` with padding, but at least one."""
    order = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    start = 0
    while start < len(order):
        size = max(1, min(most, slots // lengths[order[start]]))
        yield order[start : start + size]
        start += size


def alike(keys: Sequence[object]) -> list[list[int]]:
    """The indices of each different key."""
    return [[at for at, key in enumerate(keys) if key == each] for each in dict.fromkeys(keys)]


def in_groups(
    work: Callable[..., Iterable[Result]],
    groups: Iterable[list[int]],
    *columns: Sequence[Any],
    each: Any = map,
) -> list[Result]:
    """Gives `work` each group's items of the columns, and returns its answers in the items' own order."""
    groups = list(groups)
    answers = each(lambda group: work(*([column[at] for at in group] for column in columns)), groups)
    found = dict(zip(chain(*groups), chain.from_iterable(answers), strict=True))
    return [found[at] for at in range(len(found))]
