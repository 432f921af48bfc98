"""The report: one HTML page that holds everything it shows, and runs no script."""

import json
import statistics
import time
from collections.abc import Mapping, Sequence
from datetime import timedelta
from functools import partial
from pathlib import Path

from nmt import __version__
from nmt.config.settings import PATH_SETTINGS
from nmt.reporting import samples, stages
from nmt.reporting.charts import Point, Series, line_chart
from nmt.reporting.markup import UNKNOWN, render
from nmt.reporting.verdict import Verdict
from nmt.storage.boost_record import BoostRecord
from nmt.storage.history import Run, file_names

COLOURS = 8  # in report.css


def report_page(
    runs: Sequence[Run], boosts: Mapping[Path, BoostRecord] | None = None, sentences: bool = False
) -> str:
    keys = dict.fromkeys(key for run in runs for key in run.settings)
    by_data: dict[str, list[int]] = {}  # runs on the same data share a card
    for index, run in enumerate(runs):
        by_data.setdefault(repr(run.data), []).append(index)
    verdicts = _verdicts(runs, boosts or {}, sentences)
    labels = {
        run.folder: f"{label}/{run.folder.name}" if verdict.boost else label
        for label, verdict in verdicts.items()
        for run in verdict.runs
    }
    return render(
        "report.html",
        runs=runs,
        verdicts=verdicts,
        labels=labels,
        made=f"nmt {__version__}, {time.strftime('%Y-%m-%d %H:%M %Z')}",
        settings={key: [_setting(run, key) for run in runs] for key in keys},
        data_groups=by_data.values(),
        chart=partial(_chart, {labels[run.folder]: run for run in runs}),
        run_style=run_style,
        stages=stages,
        samples=samples if sentences else None,
        file_names=file_names,
        median=statistics.median,
        timedelta=timedelta,
    )


def _verdicts(runs: Sequence[Run], boosts: Mapping[Path, BoostRecord], with_text: bool) -> dict[str, Verdict]:
    """By label. Folders of one name are numbered, since the folders around them are private."""
    folders: dict[Path, list[Run]] = {}
    for run in runs:
        folders.setdefault(run.folder.parent if run.folder.parent in boosts else run.folder, []).append(run)
    verdicts = [Verdict(folder, own, boosts.get(folder), with_text) for folder, own in folders.items()]
    names = [verdict.name for verdict in verdicts]
    numbered = (f"{name} #{names[:at].count(name) + 1}" for at, name in enumerate(names))
    labels = (label if names.count(name) > 1 else name for name, label in zip(names, numbered, strict=True))
    return dict(zip(labels, verdicts, strict=True))


def run_style(index: int) -> str:
    """The CSS classes that tell one run from the others."""
    laps, colour = divmod(index, COLOURS)
    return f"colour-{colour} dashed" if laps % 2 else f"colour-{colour}"


def _chart(
    runs: Mapping[str, Run],
    title: str,
    kind: str,
    field: str,
    from_zero: bool,
    by: str,
    unit: int,
    label: str,
) -> str:
    """Two fields of the rows of one kind: `field` upward, and `by`, in that unit, to the right."""
    series = []
    for index, (name, run) in enumerate(runs.items()):
        pairs = ((getattr(row, by), getattr(row, field)) for row in run.of_kind(kind))
        points = [Point(x / unit, y) for x, y in pairs if x is not None and y is not None]
        series.append(Series(name, run_style(index), points))
    return line_chart(title, label, series, from_zero)


def _setting(run: Run, key: str) -> str:
    value = _shown(run.settings.get(key, UNKNOWN), key in PATH_SETTINGS or key.endswith(".files"))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _shown(value: object, is_path: bool) -> object:
    """Without what is unset, and without folders."""
    if isinstance(value, dict):
        return {key: _shown(item, key in ("files", "url")) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_shown(item, is_path) for item in value]
    return file_names(value) if is_path and isinstance(value, str) else value
