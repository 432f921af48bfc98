import json

import pytest

from nmt.data.formats.sides import LOOK_AHEAD
from nmt.errors import UsageError
from tests.data.helpers import opened, pairs_of, write

PAIRS = [("Hello", "Grüß dich"), ('a "b"', "😀")]


def json_lines(records) -> str:
    return "\ufeff" + "".join(json.dumps(record) + "\r\n\r\n" for record in records)


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.JSONL"])
@pytest.mark.parametrize(
    "layout",
    [
        lambda en, de: {"en": en, "de": de},
        lambda en, de: {"id": 7, "EN": en, "score": 0.5, "DE": de, "checked": True},
        lambda en, de: {"id": "a1", "translation": {"en": en, "de": de}},
        lambda en, de: {"Target": de, "Source": en, "domain": "news"},
    ],
)
def test_flat_and_nested_layouts_read_alike(tmp_path, name, layout):
    path = write(tmp_path / name, json_lines(layout(*pair) for pair in PAIRS))
    assert pairs_of(path) == pairs_of(path, langs=("en", "de")) == PAIRS


def test_langs_choose_the_direction_whatever_the_keys_order_or_case(tmp_path):
    path = write(tmp_path / "a.jsonl", json_lines([{"en": "yes", "de": "ja"}, {"DE": "nein", "En": "no"}]))
    assert pairs_of(path, langs=("de", "en")) == [("ja", "yes"), ("nein", "no")]


@pytest.mark.parametrize("first", [{"de": "ja"}, {"en": None, "de": "ja"}, {"en": "", "de": "ja"}])
def test_a_gap_in_the_first_record_does_not_turn_the_direction(tmp_path, first):
    text = opened(write(tmp_path / "a.jsonl", json_lines([first, {"en": "no", "de": "nein"}])))
    assert text.langs == ("en", "de")
    assert list(text.pairs) == [("", "ja"), ("no", "nein")]


def test_a_language_that_first_appears_far_down_is_found(tmp_path):
    records = [{"en": "yes", "fr": "oui"}] * LOOK_AHEAD + [{"en": "yes", "de": "ja"}]
    assert pairs_of(write(tmp_path / "a.jsonl", json_lines(records)), langs=("en", "de"))[-1] == ("yes", "ja")


def test_numbers_keep_their_spelling_and_line_breaks_become_spaces(tmp_path):
    path = write(tmp_path / "a.jsonl", '{"en": "a\\nb", "de": "c"}\n{"en": 1.50, "de": "1,50"}\n')
    assert pairs_of(path) == [("a b", "c"), ("1.50", "1,50")]


@pytest.mark.parametrize(
    "line",
    ['{"en": "cut', '["a", "b"]', '"text"', '{"en": "\\ud83d", "de": "x"}', '{"a":' * 50_000],
    ids=["cut", "array", "string", "surrogate", "deep"],
)
def test_a_bad_line_is_named(tmp_path, line):
    with pytest.raises(UsageError, match=r"a\.jsonl, line 2: "):
        pairs_of(write(tmp_path / "a.jsonl", '{"en": "yes", "de": "ja"}\n' + line))
