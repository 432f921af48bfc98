"""The log and progress bars on stderr, in a terminal or a notebook."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm


def in_notebook() -> bool:
    """Jupyter's, Colab's and Kaggle's kernels all put a stream of ipykernel's in the place of stderr."""
    return any(kind.__module__.startswith("ipykernel.") for kind in type(sys.stderr).__mro__)


def can_redraw() -> bool:
    return sys.stderr is not None and (sys.stderr.isatty() or in_notebook())


def pairs_bar(activity: str, total: int | None, quiet: bool = False) -> tqdm:
    off = quiet or None  # None shows it only on a terminal
    return tqdm(desc=activity, total=total, unit=" pairs", unit_scale=True, delay=2, leave=False, disable=off)


@contextmanager
def logging_at(level: int, *handlers: logging.Handler, name: str = "nmt") -> Iterator[None]:
    logger = logging.getLogger(name)
    before = logger.level
    logger.setLevel(level)
    logger.handlers += handlers
    try:
        yield
    finally:
        logger.setLevel(before)
        logger.handlers = [handler for handler in logger.handlers if handler not in handlers]


class AboveProgressBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        try:
            tqdm.write(prefix + self.format(record), file=sys.stderr)
        except OSError:  # a terminal that has gone away must not end a run
            self.handleError(record)
