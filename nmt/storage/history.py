"""Reads what a run folder has recorded. Takes no lock and writes nothing, so the run may still be going."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from nmt.config.recipes import read_recipe
from nmt.config.settings import UnknownSetting
from nmt.data.summary import DataSummary
from nmt.errors import UsageError, damaged
from nmt.storage.card import BOOST_RECORD_NAME, made_by_newer
from nmt.storage.metrics import MetricsRow, read_rows
from nmt.storage.run_folder import RunFolder


@dataclass(frozen=True)
class Run:
    folder: Path
    settings: dict[str, Any]  # by dotted key
    data: DataSummary | None  # None once `data/` has been deleted
    rows: list[MetricsRow]

    @property
    def name(self) -> str:
        """Without the folders around it, which may name a user or a client, unless it is a stage of one."""
        folder = self.folder.resolve()
        return "/".join(folder.parts[-2 if (folder.parent / BOOST_RECORD_NAME).exists() else -1 :])

    @property
    def metric(self) -> str:
        """The score that suits its text."""
        metric = self.settings.get("validation.metric", "")
        return metric if metric in ("chrf", "accuracy") else "bleu"

    def of_kind(self, kind: str) -> list[MetricsRow]:
        return [row for row in self.rows if row.kind == kind]


def file_names(paths: str) -> str:
    """For a page that is handed on: the trainer's folders are nobody else's business."""
    return " + ".join(re.split(r"[/\\]", path.rstrip("/\\"))[-1] for path in paths.split(" + "))


def read_run(path: str | Path) -> Run:
    folder = RunFolder(Path(path))
    if not folder.path.exists():
        raise UsageError(f"{path}: no such run folder")
    if not folder.config.is_file():
        raise UsageError(
            f"{path} is no run folder: it has no {folder.config.name}. Name the --out of `nmt train`"
        )
    try:
        summary = folder.summary
        data = DataSummary.model_validate_json(summary.read_bytes()) if summary.exists() else None
        return Run(folder.path, dict(read_recipe(folder.config).values), data, read_rows(folder.metrics))
    except ValidationError as error:
        raise damaged(folder.summary, error) from error
    except UnknownSetting as error:
        raise made_by_newer(folder.path, str(error).partition("; ")[0]) from error
