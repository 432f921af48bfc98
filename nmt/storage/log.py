"""A run's `train.log`."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from nmt.system.terminal import AboveProgressBars, in_notebook


class RunLog(logging.Handler):
    """Copies the package's log to `train.log`. Lines wait in memory until the run is accepted."""

    def __init__(self) -> None:
        super().__init__()
        self._path: Path | None = None
        self._waiting: list[str] = []

    @contextmanager
    def attached(self, quiet: bool) -> Iterator[None]:
        """`quiet` silences the log, for workers that would repeat the first one."""
        logger = logging.getLogger("nmt")
        level = logger.level
        logger.setLevel(logging.ERROR if quiet else min(logger.getEffectiveLevel(), logging.INFO))
        logger.addHandler(self)
        # With any handler attached, Python no longer prints warnings for a caller that has set up none.
        shown = AboveProgressBars(logging.INFO) if in_notebook() else logging.lastResort
        fallback = shown if not logging.root.handlers and logger.handlers == [self] else None
        if fallback:
            logger.addHandler(fallback)
        try:
            yield
        finally:
            logger.removeHandler(self)
            if fallback:
                logger.removeHandler(fallback)
            logger.setLevel(level)

    def start_writing(self, path: Path) -> None:
        self._path = path

    def emit(self, record: logging.LogRecord) -> None:
        prefix = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        self.write(prefix + record.getMessage())

    def write(self, line: str) -> None:
        self._waiting.append(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {line}\n")
        if self._path:
            # A full disk is reported by the writes that matter.
            with suppress(OSError), self._path.open("a", encoding="utf-8", errors="backslashreplace") as file:
                file.writelines(self._waiting)
            self._waiting.clear()
