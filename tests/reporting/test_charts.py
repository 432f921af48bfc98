from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmt.reporting.charts import MOST_POINTS, Point, Series, line_chart, round_ticks, short_number, thinned

FIGURES = st.floats(-(2.0**100), 2.0**100, width=32)


@settings(derandomize=True, deadline=None, database=None)
@given(FIGURES, FIGURES)
def test_a_few_ticks_span_any_range(first, second):
    low, high = sorted([first, second])
    ticks = round_ticks(low, high)
    slack = 1e-6 * (ticks[-1] - ticks[0])
    assert 2 <= len(ticks) <= 9 and ticks == sorted(set(ticks))
    assert ticks[0] - slack <= low and high <= ticks[-1] + slack


def test_rounding_error_adds_no_tick():
    assert round_ticks(0, 100.00000000000004) == [0, 20, 40, 60, 80, 100]


def test_points_lie_where_the_axes_say():
    series = Series("run", "colour-0", [Point(200, 10), Point(1000, 40)])
    chart = ElementTree.fromstring(line_chart("BLEU", "updates", [series]))
    labels = {label.text: label for label in chart.iter("text")}
    drawn = [tuple(map(float, point.split(","))) for point in chart.find(".//polyline").get("points").split()]
    assert drawn == [
        (float(labels[x].get("x")), float(labels[y].get("y"))) for x, y in [("200", "10"), ("1k", "40")]
    ]


def test_a_long_curve_is_thinned_but_keeps_its_spikes_and_ends():
    points = [Point(step, 1.0) for step in range(20_000)]
    points[1234], points[15_001] = Point(1234, 90.0), Point(15_001, -3.0)
    kept = thinned(points)
    assert len(kept) <= MOST_POINTS and kept == sorted(kept)
    assert {points[0], points[1234], points[15_001], points[-1]} <= set(kept)


@pytest.mark.parametrize(
    ("value", "text"), [(0, "0"), (3 * 0.1, "0.3"), (0.002, "0.002"), (2500, "2.5k"), (1.2e6, "1.2M")]
)
def test_ticks_are_written_briefly(value, text):
    assert short_number(value) == text
