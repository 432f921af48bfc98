"""The log and progress bars on stderr, in a terminal or a notebook."""

import logging
import sys

from tqdm import tqdm


def in_notebook() -> bool:
    """Jupyter's, Colab's and Kaggle's kernels all put a stream of ipykernel's in the place of stderr."""
    return any(kind.__module__.startswith("ipykernel.") for kind in type(sys.stderr).__mro__)


def can_redraw() -> bool:
    return sys.stderr is not None and (sys.stderr.isatty() or in_notebook())


class AboveProgressBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        try:
            tqdm.write(prefix + self.format(record), file=sys.stderr)
        except OSError:  # a terminal that has gone away must not end a run
            self.handleError(record)
