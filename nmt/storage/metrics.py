"""A run's `metrics.jsonl`, and its copy for TensorBoard."""

import json
import math
import time
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError, field_serializer, field_validator

from nmt.errors import damaged
from nmt.system.files import sync

PLOTTED = {
    "train": ("loss", "learning_rate", "gradient_norm", "tokens_per_second", "skipped"),
    "valid": ("loss", "bleu", "chrf", "accuracy", "ser", "old_score"),
    "test": ("bleu", "chrf", "accuracy", "ser"),
}


class Sample(NamedTuple):
    source: str
    reference: str
    translation: str


class MetricsRow(BaseModel):
    """A line of the file, which has only the fields of its kind: start, train, valid or test."""

    kind: str
    step: int
    parameters: int | None = None
    device: str | None = None
    path: str | None = None  # the backend's description
    epoch: float | None = None
    seconds: float | None = None
    loss: float | None = None  # cross-entropy a token, which validation does not smooth
    learning_rate: float | None = None
    gradient_norm: float | None = None
    tokens_per_second: float | None = None
    tokens: int | None = None
    skipped: int = 0
    peak_memory: int | None = None
    bleu: float | None = None
    old_metric: str | None = None
    old_score: float | None = None  # on the validation set of the run that is fine-tuned
    chrf: float | None = None
    accuracy: float | None = None
    ser: float | None = None
    directions: dict[str, float] = {}  # the score of each, by the metric that chooses the best
    signature: str | None = None
    best: bool = False
    samples: tuple[Sample, ...] = ()
    time: float | None = None

    @field_validator("*")
    @classmethod
    def _finite_or_none(cls, value: Any) -> Any:
        return None if isinstance(value, float) and not math.isfinite(value) else value  # JSON has no NaN

    @field_serializer("samples")
    def _samples_by_name(self, samples: tuple[Sample, ...]) -> list[dict[str, str]]:
        return [sample._asdict() for sample in samples]


class MetricsWriter:
    """Appends rows, after dropping those from beyond the checkpoint: the run is about to repeat them."""

    def __init__(self, path: Path, size: int, step: int, tensorboard: Path | None) -> None:
        self._file = path.open("ab", buffering=0)
        self.size = min(size, path.stat().st_size)
        self._file.truncate(self.size)
        self._events = None
        if tensorboard:
            from torch.utils.tensorboard import SummaryWriter

            self._events = SummaryWriter(str(tensorboard), purge_step=step + 1, flush_secs=10)

    def write(self, row: MetricsRow) -> None:
        row.time = round(time.time(), 3)
        line = (json.dumps(row.model_dump(exclude_unset=True), ensure_ascii=False) + "\n").encode()
        while line:  # a disk that is filling up takes part of it, and fails the next write
            written = self._file.write(line)
            self.size, line = self.size + written, line[written:]
        if self._events:
            for name in PLOTTED.get(row.kind, ()):
                if (value := getattr(row, name)) is not None:
                    self._events.add_scalar(f"{row.kind}/{name}", value, row.step)

    def sync(self) -> None:
        sync(self._file.fileno())

    def close(self) -> None:
        self._file.close()
        if self._events:
            self._events.close()


def read_rows(path: Path, start: int = 0) -> list[MetricsRow]:
    """Those from byte `start` on. A last line that is still being written is left out."""
    rows: list[MetricsRow] = []
    lines = path.read_bytes()[start:].splitlines(keepends=True) if path.exists() else []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                rows.append(MetricsRow.model_validate_json(line))
        except ValidationError as error:
            if line.endswith(b"\n"):
                raise damaged(f"{path}, line {number}", error) from error
    return rows
