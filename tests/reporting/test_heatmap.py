from xml.etree import ElementTree

import numpy as np
import pytest

from nmt.reporting.heatmap import CELL, attention_svg

SVG = "{http://www.w3.org/2000/svg}"


def test_each_weight_is_drawn_in_its_target_row_and_source_column():
    attention = np.array([[0.0, 0.2, 0.8], [0.6, 0.4, 0.0]])
    image = ElementTree.fromstring(attention_svg(["a", "b", "c"], ["x", "y"], attention))
    drawn = np.zeros_like(attention)
    for cell in image.iterfind(f".//{SVG}rect[@fill-opacity]"):
        drawn[int(cell.get("y")) // CELL, int(cell.get("x")) // CELL] = float(cell.get("fill-opacity"))
    assert drawn == pytest.approx(attention / 0.8)
    assert "x ← c: 0.80" in [title.text for title in image.iter(f"{SVG}title")]


def test_pieces_stay_text():
    pieces = ["<script>", "$x$", "&amp;", '"]]>', "语", "mèo", "قطة"]
    image = ElementTree.fromstring(
        attention_svg(pieces, ["a\x00\x1b\ud800"], np.full((1, 7), 1 / 7)).encode()
    )
    assert [label.text for label in image.iter(f"{SVG}text")] == [*pieces, "a\ufffd\ufffd\ufffd"]
    assert image.find(f".//{SVG}script") is None


def test_a_blank_line_has_an_empty_map():
    assert ElementTree.fromstring(attention_svg([], [], np.zeros((0, 0)))).find(f".//{SVG}text") is None


def test_weights_that_do_not_fit_the_pieces_are_refused():
    with pytest.raises(ValueError, match="1 target and 2 source"):
        attention_svg(["a", "b"], ["x"], np.ones((2, 1)))
