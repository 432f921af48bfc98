import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmt.text.words import gap_between
from nmt.translate.raw.glossary import Span
from nmt.translate.raw.splitting import split_line


def parts(line, most, spans=()):
    return [
        line[start:end] for start, end in split_line(line, 0, spans, lambda start, end: end - start <= most)
    ]


@pytest.mark.parametrize(
    ("expected", "most"),
    [
        (["It rains.", "Does it?", '"Yes!"', "Good."], 20),
        (["Dr. Weber came z. B. am 3. Mai, etc. and left.", "Good."], 50),
        (["it rains .", "it pours ."], 15),
        (["one two three four,", "five six seven"], 25),
        (["one two", "three four"], 12),
    ],
)
def test_cuts_fall_at_sentence_ends_then_clauses_then_spaces(expected, most):
    assert parts(" ".join(expected), most) == expected


def test_text_without_spaces_is_cut_and_joined_without_them():
    assert parts("下雨了。真的吗？一二三四五六", 4) == ["下雨了。", "真的吗？", "一二三", "四五六"]
    assert [gap_between(*pair) for pair in (("了。", "真"), ("ok.", "So"), ("", "So"))] == ["", " ", ""]


def test_no_cut_falls_inside_a_span():
    assert parts("a Big. Term b", 3, [Span(2, 11, "x", "x")]) == ["a", "Big. Term", "b"]


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.text("aB .,!。语\t\u00a0", max_size=60), st.integers(1, 12))
def test_all_text_is_kept_in_order_in_parts_that_fit(line, most):
    found = parts(line, most)
    assert "".join("".join(found).split()) == "".join(line.split())
    assert all(0 < len(part) <= most and part == part.strip() for part in found)
