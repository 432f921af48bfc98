"""The report's charts: each measure of every run, against updates, epochs or time."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from nmt.reporting.charts import Point, Series, line_chart
from nmt.reporting.markup import run_label, run_style
from nmt.reporting.runs import Row, Run


class Curve(NamedTuple):
    title: str
    kind: str
    field: str
    from_zero: bool = True


class Scale(NamedTuple):
    name: str
    title: str
    label: str
    position: Callable[[Row], float | None]


CURVES = (
    Curve("Validation BLEU", "valid", "bleu"),
    Curve("Validation loss", "valid", "loss", from_zero=False),
    Curve("Training loss", "train", "loss", from_zero=False),
    Curve("Learning rate", "train", "learning_rate"),
    Curve("Gradient norm", "train", "gradient_norm"),
    Curve("Target tokens a second", "train", "tokens_per_second"),
)
TIME_UNITS = (("hours", 3600), ("minutes", 60))


def curves_section(runs: Sequence[Run]) -> str:
    """Every scale is drawn, and radio buttons show one at a time: the page needs no script."""
    scales = (
        Scale("updates", "Updates", "updates", lambda row: row.step),
        Scale("epochs", "Epochs", "epochs", lambda row: row.epoch),
        _time_scale(runs),
    )
    buttons = "".join(
        f'<label><input type="radio" name="scale" id="by-{scale.name}"{" checked" * (scale is scales[0])}>'
        f"{scale.title}</label>"
        for scale in scales
    )
    legend = "".join(run_label(index, run.name) for index, run in enumerate(runs))
    grids = "".join(_grid(runs, scale) for scale in scales)
    bar = f'<div class="legend">{legend}</div><div class="switch">{buttons}</div>'
    return f'<div class="bar">{bar}</div>{grids}'


def _time_scale(runs: Sequence[Run]) -> Scale:
    longest = max((row.seconds or 0 for run in runs for row in run.rows), default=0)
    unit, size = next(((unit, size) for unit, size in TIME_UNITS if longest >= 3 * size), ("seconds", 1))
    return Scale("time", "Time", f"{unit} of training", lambda row: row.seconds and row.seconds / size)


def _grid(runs: Sequence[Run], scale: Scale) -> str:
    figures = "".join(_figure(runs, curve, scale) for curve in CURVES)
    return f'<div class="charts by-{scale.name}">{figures}</div>'


def _figure(runs: Sequence[Run], curve: Curve, scale: Scale) -> str:
    series = []
    for index, run in enumerate(runs):
        pairs = ((scale.position(row), getattr(row, curve.field)) for row in run.of_kind(curve.kind))
        points = [Point(x, y) for x, y in pairs if x is not None and y is not None]
        series.append(Series(run.name, run_style(index), points))
    chart = line_chart(curve.title, scale.label, series, curve.from_zero)
    return f'<figure class="card"><figcaption>{curve.title}</figcaption>{chart}</figure>'
