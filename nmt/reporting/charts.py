"""Line charts as inline SVG. The page's style sheet gives them their colours and fonts."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from nmt.reporting.markup import render

LEFT, RIGHT, TOP, BOTTOM = 46, 364, 10, 190  # of the plot, in pixels
TICKS = 5  # about
MOST_POINTS = 400  # in one line


class Point(NamedTuple):
    x: float
    y: float


class Series(NamedTuple):
    name: str
    style: str  # CSS classes
    points: Sequence[Point]


class Axis(NamedTuple):
    ticks: list[float]
    first_pixel: float
    last_pixel: float

    def place(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.first_pixel + share * (self.last_pixel - self.first_pixel), 1)


def line_chart(title: str, x_label: str, series: Sequence[Series], from_zero: bool = True) -> str:
    series = [line._replace(points=thinned(line.points)) for line in series if line.points]
    if not series:
        return '<p class="empty">Nothing logged yet</p>'
    xs, ys = zip(*(point for line in series for point in line.points), strict=True)
    x_axis = Axis(round_ticks(0, max(xs)), LEFT, RIGHT)
    y_axis = Axis(round_ticks(min(0, *ys) if from_zero else min(ys), max(ys)), BOTTOM, TOP)
    labels = {"title": title, "x_label": x_label, "short": short_number}
    return render("chart.svg", series=series, x_axis=x_axis, y_axis=y_axis, **labels)


def thinned(points: Sequence[Point]) -> Sequence[Point]:
    """Keeps both ends and each stretch's highest and lowest point, so that a spike stays visible."""
    if len(points) <= MOST_POINTS:
        return points
    size = math.ceil(2 * len(points) / (MOST_POINTS - 2))
    kept = {points[0], points[-1]}
    for start in range(0, len(points), size):
        stretch = points[start : start + size]
        kept |= {extreme(stretch, key=lambda point: point.y) for extreme in (min, max)}
    return sorted(kept)


def round_ticks(low: float, high: float) -> list[float]:
    """Multiples of 1, 2 or 5 times a power of ten, from at most `low` to at least `high`."""
    if math.isclose(low, high, abs_tol=1e-30):
        high = low + (abs(low) or 1)
    rough = (high - low) / TICKS
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(multiple * power for multiple in (1, 2, 5, 10) if multiple * power >= 0.8 * rough)
    first, last = (round(end / step, 6) for end in (low, high))  # a perfect BLEU is a hair over 100
    return [index * step for index in range(math.floor(first), math.ceil(last) + 1)]


def short_number(value: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if size <= abs(value) < 1e12:
            return f"{value / size:.4g}{suffix}"
    return f"{value:.4g}"
