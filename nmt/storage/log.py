"""A run's `train.log`."""

import logging
import time
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from nmt.system.terminal import AboveProgressBars, in_notebook, logging_at


class RunLog(logging.Handler):
    """Copies the package's log to `train.log`. Lines wait in memory until the run is accepted."""

    def __init__(self) -> None:
        super().__init__()
        self._path: Path | None = None
        self._waiting: list[str] = []

    def attached(self, quiet: bool) -> AbstractContextManager[None]:
        """`quiet` silences the log, for workers that would repeat the first one."""
        logger, handlers = logging.getLogger("nmt"), list[logging.Handler]([self])
        # With any handler attached, Python no longer prints warnings for a caller that has set up none.
        shown = AboveProgressBars(logging.INFO) if in_notebook() else logging.lastResort
        if shown and not logging.root.handlers and not logger.handlers:
            handlers.append(shown)
        level = logging.ERROR if quiet else min(logger.getEffectiveLevel(), logging.INFO)
        return logging_at(level, *handlers)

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
