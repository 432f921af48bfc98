"""A run's written record: `metrics.jsonl`, TensorBoard events and `train.log`."""

import importlib.util
import json
import logging
import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from nmt.errors import UsageError
from nmt.run.folder import RunFolder

PLOTTED = {
    "train": ("loss", "learning_rate", "gradient_norm", "tokens_per_second", "skipped"),
    "valid": ("loss", "bleu"),
    "test": ("bleu", "chrf"),
}


class Metrics:
    """Appends rows, after dropping those from beyond the checkpoint: the run is about to repeat them."""

    def __init__(self, folder: RunFolder, size: int, step: int, tensorboard: bool) -> None:
        self._file = folder.metrics.open("ab", buffering=0)
        self.size = min(size, folder.metrics.stat().st_size)
        self._file.truncate(self.size)
        self._events = None
        if tensorboard:
            from torch.utils.tensorboard import SummaryWriter

            self._events = SummaryWriter(str(folder.tensorboard), purge_step=step + 1, flush_secs=10)

    def write(self, kind: str, step: int, **fields: Any) -> None:
        for name, value in fields.items():
            if isinstance(value, float) and not math.isfinite(value):
                fields[name] = None  # JSON has no NaN
        row = {"kind": kind, "step": step, **fields, "time": round(time.time(), 3)}
        line = (json.dumps(row, ensure_ascii=False) + "\n").encode()
        while line:  # a disk that is filling up takes part of it, and fails the next write
            written = self._file.write(line)
            self.size, line = self.size + written, line[written:]
        if self._events:
            for name in PLOTTED.get(kind, ()):
                if fields[name] is not None:
                    self._events.add_scalar(f"{kind}/{name}", fields[name], step)

    def sync(self) -> None:
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()
        if self._events:
            self._events.close()


def row_after(path: Path, size: int) -> dict[str, Any]:
    """The row that follows the first `size` bytes, or an empty one."""
    with suppress(OSError, ValueError), path.open("rb") as file:
        file.seek(size)
        if isinstance(row := json.loads(file.readline()), dict):
            return row
    return {}


def require_tensorboard() -> None:
    if importlib.util.find_spec("tensorboard") is None:
        raise UsageError(
            "training.tensorboard needs the `tensorboard` extra; "
            "in nmt's source folder, run: pip install '.[tensorboard]'"
        )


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
        fallback = logging.lastResort if not logging.root.handlers and logger.handlers == [self] else None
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
