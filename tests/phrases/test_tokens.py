import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmt.phrases import tokens


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("ab1+'’-.,(“%<>/{}猫か\u0301", min_size=1, max_size=6), max_size=6))
def test_a_line_comes_back_with_its_own_spacing(words):
    line = " ".join(words)
    found, spans = tokens.split_with_spans(line)
    assert tokens.join(found) == line
    assert tokens.spans_when_joined(found) == spans


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("m+k+ ra'ayi daban-daban, 1,5", ["m+k+", "ra'ayi", "daban-daban", ",", "1,5"]),
        ("‘%1$S’ <a href='x'>{ $n }</a>", ["‘", "%1$S", "’", "<a href='x'>", "{ $n }", "</a>"]),
        ("https://example.org/a.b.", ["https://example.org/a.b", "."]),
        ("我爱猫。", ["我", "爱", "猫", "。"]),
    ],
)
def test_words_and_code_stay_whole(line, expected):
    assert [token.strip() for token in tokens.split(line)] == expected


def test_a_first_word_gets_the_case_that_it_has_inside_sentences():
    lines = [
        line.split()
        for line in ("The cat saw Rome", "Rome saw the cat", "Dogs saw it", "NATO saw it", "Ed saw it")
    ]
    assert [line[0] for line in tokens.truecased(lines, [["Ed"]] * 5)] == [
        "the",
        "Rome",
        "dogs",
        "NATO",
        "Ed",
    ]
