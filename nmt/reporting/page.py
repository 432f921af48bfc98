"""The report: one HTML page that holds everything it shows, and runs no script."""

import json
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

import jinja2
from markupsafe import Markup

from nmt import __version__
from nmt.reporting import samples, stages
from nmt.reporting.charts import Point, Series, line_chart
from nmt.reporting.markup import FONTS, printable
from nmt.scoring import SCORE_NAMES
from nmt.storage.boost_record import BoostRecord
from nmt.storage.history import Run
from nmt.storage.metrics import MetricsRow
from nmt.text.languages import language_of

UNKNOWN = "–"
COLOURS = 8  # in report.css
TIME_UNITS = (("hours", 3600), ("minutes", 60))


class Curve(NamedTuple):
    title: str
    kind: str
    field: str
    from_zero: bool = True


class Scale(NamedTuple):
    name: str
    label: str
    position: Callable[[MetricsRow], float | None]


CURVES = (
    Curve("Validation loss", "valid", "loss", from_zero=False),
    Curve("Training loss", "train", "loss", from_zero=False),
    Curve("Learning rate", "train", "learning_rate"),
    Curve("Gradient norm", "train", "gradient_norm"),
    Curve("Target tokens a second", "train", "tokens_per_second"),
)


def report_page(runs: Sequence[Run], boosts: Mapping[Path, BoostRecord] | None = None) -> str:
    keys = dict.fromkeys(key for run in runs for key in run.settings)
    metrics = list(dict.fromkeys(run.metric for run in runs))
    curves = _curves(runs, metrics)
    by_data: dict[str, list[int]] = {}  # runs on the same data share a card
    for index, run in enumerate(runs):
        by_data.setdefault(repr(run.data), []).append(index)
    return (
        _templates(runs)
        .get_template("report.html")
        .render(
            fonts=FONTS,
            boosts={path: record for path, record in (boosts or {}).items() if record.stages},
            stages=stages,
            made=f"nmt {__version__}, {time.strftime('%Y-%m-%d %H:%M %Z')}",
            standings=map(_standing, runs),
            score_names=SCORE_NAMES,
            metrics=metrics,
            charts={
                scale.name: [(c.title, _chart(runs, c, scale)) for c in curves] for scale in _scales(runs)
            },
            settings={key: [_setting(run, key) for run in runs] for key in keys},
            data_groups=by_data.values(),
        )
    )


def _templates(runs: Sequence[Run]) -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else printable(str(value)),
        trim_blocks=True,
    )
    templates.filters |= {"grouped": "{:,}".format, "language": lambda name: language_of(name) or ""}
    templates.globals |= {"runs": runs, "run_style": run_style, "samples": samples, "unknown": UNKNOWN}
    return templates


def _curves(runs: Sequence[Run], metrics: Sequence[str]) -> list[Curve]:
    scores = [Curve(f"Validation {SCORE_NAMES[name]}", "valid", name) for name in metrics]
    if any(row.old_score is not None for run in runs for row in run.rows):
        scores.append(Curve("Old validation score", "valid", "old_score", from_zero=False))
    return [*scores, *CURVES]


def run_style(index: int) -> str:
    """The CSS classes that tell one run from the others."""
    laps, colour = divmod(index, COLOURS)
    return f"colour-{colour} dashed" if laps % 2 else f"colour-{colour}"


def _standing(run: Run) -> dict[str, str]:
    def latest(field: str, form: str, kind: str | None = None) -> str:
        values = (getattr(row, field) for row in reversed(run.of_kind(kind) if kind else run.rows))
        return next((format(value, form) for value in values if value is not None), UNKNOWN)

    speeds = [row.tokens_per_second for row in run.rows if row.tokens_per_second]
    return {
        "parameters": latest("parameters", ","),
        "device": latest("device", ""),
        "updates": f"{max((row.step for row in run.rows), default=0):,}",
        "epochs": latest("epoch", ".1f"),
        "time": str(timedelta(seconds=round(max((row.seconds or 0 for row in run.rows), default=0)))),
        "speed": f"{statistics.median(speeds):,.0f}" if speeds else UNKNOWN,
        **{name: latest(name, ".2f", "test") for name in SCORE_NAMES},
    }


def _scales(runs: Sequence[Run]) -> list[Scale]:
    longest = max((row.seconds or 0 for run in runs for row in run.rows), default=0)
    unit, size = next(((unit, size) for unit, size in TIME_UNITS if longest >= 3 * size), ("seconds", 1))
    return [
        Scale("updates", "updates", lambda row: row.step),
        Scale("epochs", "epochs", lambda row: row.epoch),
        Scale("time", f"{unit} of training", lambda row: row.seconds and row.seconds / size),
    ]


def _chart(runs: Sequence[Run], curve: Curve, scale: Scale) -> str:
    series = []
    for index, run in enumerate(runs):
        pairs = ((scale.position(row), getattr(row, curve.field)) for row in run.of_kind(curve.kind))
        points = [Point(x, y) for x, y in pairs if x is not None and y is not None]
        series.append(Series(run.name, run_style(index), points))
    return line_chart(curve.title, scale.label, series, curve.from_zero)


def _setting(run: Run, key: str) -> str:
    value = _without_unset(run.settings.get(key, UNKNOWN))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _without_unset(value: object) -> object:
    if isinstance(value, dict):
        return {key: item for key, item in value.items() if item is not None}
    return [_without_unset(item) for item in value] if isinstance(value, list) else value
