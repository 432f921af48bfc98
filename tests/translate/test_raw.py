"""`raw=True` skips the text stages, and nothing else."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmt.translate.cutting import even_cuts
from tests.translate.helpers import best, copying, scripted


def test_a_line_reaches_the_model_as_it_is_and_is_not_checked():
    translator, line = scripted(copying), "EIN HUND sieht 4711 Bälle. 👍 www.example.org \ufdd0"
    found = best(translator, f" {line} ", raw=True)
    assert translator.read == [line]
    assert (found.text, found.confidence, found.warnings) == (line, None, {})
    assert translator.translate(["", " ", "4711"], raw=True) == ["", "", "4711"]
    assert translator.read[1:] == ["4711"]


def test_terms_and_placeholders_come_through_and_other_numbers_are_left_alone():
    translator = scripted()
    line = "Ein Hund sieht %d und 1 <b>Bälle</b> \ufdd0"
    texts = translator.translate([line, "{name}"], raw=True, protect=True, glossary={"Hund": "dog"})
    assert texts == ["A dog sees %d and 1 <b>balls</b> \ufdd0", "{name}"]
    assert set(translator.read) == {"Ein Hund sieht 13 und 1 Bälle"}  # no second attempt was needed


def test_only_a_line_that_is_too_long_is_split(caplog):
    translator, sentence = scripted(longest=14), "Ein Hund sieht den Ball."
    short, long = translator.translate([f"{sentence} {sentence}", f"{sentence} " * 3], raw=True)
    assert sorted(translator.read) == [sentence] * 3 + [f"{sentence} {sentence}"]
    assert long == f"{short} A dog sees the ball."
    assert "line 2 has" in caplog.text


def parts(text, cuts):
    return [text[start:end].strip() for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True)]


@pytest.mark.parametrize("expected", [["one two three four,", "five six seven"], ["one two", "three four"]])
def test_a_sentence_is_halved_at_a_clause_or_else_a_space(expected):
    text = " ".join(expected)
    assert parts(text, even_cuts(text, 1.5)) == expected


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.text("aB .,!。语\t\u00a0", max_size=60).map(str.strip), st.floats(1, 20))
def test_cuts_are_in_order_and_inside_the_text(text, load):
    cuts = even_cuts(text, load)
    assert cuts == sorted(set(cuts)) and all(0 < cut < len(text) for cut in cuts)
