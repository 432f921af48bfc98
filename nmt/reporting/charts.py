"""Line charts as inline SVG. The page's style sheet gives them their colours and fonts."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from nmt.reporting.markup import escape

WIDTH, HEIGHT = 380, 230
LEFT, RIGHT, TOP, BOTTOM = 46, 16, 10, 40
TICKS = 5  # about
MOST_POINTS = 400  # in one line
MOST_DOTS = 40  # a line with more points is drawn without them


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
    x_axis = Axis(round_ticks(0, max(xs)), LEFT, WIDTH - RIGHT)
    y_axis = Axis(round_ticks(min(0, *ys) if from_zero else min(ys), max(ys)), HEIGHT - BOTTOM, TOP)
    return "\n".join(
        [
            f'<svg class="chart" role="img" aria-label="{escape(title)}" viewBox="0 0 {WIDTH} {HEIGHT}">',
            *_axes(x_axis, y_axis, x_label),
            *(_line(line, x_axis.place, y_axis.place) for line in series),
            "</svg>",
        ]
    )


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


def _axes(x_axis: Axis, y_axis: Axis, x_label: str) -> Iterator[str]:
    for tick in y_axis.ticks:
        y = y_axis.place(tick)
        yield f'<line class="grid" x1="{LEFT}" x2="{WIDTH - RIGHT}" y1="{y}" y2="{y}"/>'
        yield f'<text x="{LEFT - 6}" y="{y}" dy="4" text-anchor="end">{short_number(tick)}</text>'
    for tick in x_axis.ticks:
        x, y = x_axis.place(tick), HEIGHT - BOTTOM
        yield f'<line class="grid" x1="{x}" x2="{x}" y1="{y}" y2="{y + 4}"/>'
        yield f'<text x="{x}" y="{y + 17}" text-anchor="middle">{short_number(tick)}</text>'
    middle = (LEFT + WIDTH - RIGHT) / 2
    yield f'<text x="{middle}" y="{HEIGHT - 5}" text-anchor="middle">{escape(x_label)}</text>'


def _line(line: Series, place_x: Callable[[float], float], place_y: Callable[[float], float]) -> str:
    path = " ".join(f"{place_x(x)},{place_y(y)}" for x, y in line.points)
    dots = (
        f'<circle cx="{place_x(x)}" cy="{place_y(y)}" r="2.6">'
        f"<title>{escape(line.name)}: {short_number(y)} at {short_number(x)}</title></circle>"
        for x, y in (line.points if len(line.points) <= MOST_DOTS else line.points[-1:])
    )
    shapes = f'<polyline points="{path}"/>{"".join(dots)}'
    return f'<g class="{line.style}"><title>{escape(line.name)}</title>{shapes}</g>'
