"""Reads what a run folder has recorded. Takes no lock and writes nothing, so the run may still be going."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from nmt.config.recipes import read_recipe
from nmt.data.summary import DataSummary
from nmt.errors import UsageError


class Sample(BaseModel):
    source: str
    reference: str
    translation: str


class Row(BaseModel, allow_inf_nan=False):
    """A line of `metrics.jsonl`. A figure that was not finite is None."""

    kind: str
    step: int
    time: float | None = None
    epoch: float | None = None
    seconds: float | None = None
    loss: float | None = None
    bleu: float | None = None
    learning_rate: float | None = None
    gradient_norm: float | None = None
    tokens_per_second: float | None = None
    skipped: int = 0
    parameters: int | None = None
    device: str | None = None
    best: bool = False
    samples: tuple[Sample, ...] = ()


@dataclass(frozen=True)
class Run:
    folder: Path
    settings: dict[str, Any]  # by dotted key
    data: DataSummary | None  # None once `data/` has been deleted
    rows: list[Row]

    @property
    def name(self) -> str:
        return str(self.folder)

    def of_kind(self, kind: str) -> list[Row]:
        return [row for row in self.rows if row.kind == kind]


def read_run(path: str | Path) -> Run:
    folder = Path(path)
    config, summary = folder / "config.yaml", folder / "data" / "summary.json"
    if not folder.exists():
        raise UsageError(f"{folder}: no such run folder")
    if not config.is_file():
        raise UsageError(f"{folder} is no run folder: it has no {config.name}. Name the --out of `nmt train`")
    try:
        data = DataSummary.model_validate_json(summary.read_bytes()) if summary.exists() else None
    except ValidationError as error:
        raise UsageError(f"{summary} is damaged: {_cause(error)}") from error
    return Run(folder, dict(read_recipe(config).values), data, _read_rows(folder / "metrics.jsonl"))


def _read_rows(path: Path) -> list[Row]:
    rows: list[Row] = []
    if not path.exists():
        return rows
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                if line.strip():
                    rows.append(Row.model_validate_json(line))
            except ValidationError as error:
                if not line.endswith(b"\n"):
                    break  # it is being written
                raise UsageError(f"{path}, line {number} is damaged: {_cause(error)}") from error
    return rows


def _cause(error: ValidationError) -> str:
    first = error.errors()[0]
    return ": ".join([*map(str, first["loc"]), first["msg"]])
