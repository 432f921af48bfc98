import json

import pytest

from nmt.errors import UsageError
from nmt.formats.reader import LOOK_AHEAD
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


RECORDS = [{"en": en, "de": de} for en, de in PAIRS]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "whole",
    [
        RECORDS,
        [{"id": "a1", "translation": record} for record in RECORDS],
        [{"translation": {"language": ["de", "en"], "translation": [de, en]}} for en, de in PAIRS],
        [["en", "de"], *PAIRS],
        {"version": 2, "data": RECORDS},
        {"en": [en for en, _ in PAIRS], "de": [de for _, de in PAIRS]},
        {lang: {str(n): record[lang] for n, record in enumerate(RECORDS)} for lang in ("en", "de")},
        {"greeting": RECORDS[0], "quote": RECORDS[1]},
    ],
)
def test_one_json_value_may_hold_the_corpus(tmp_path, whole, indent):
    text = "\ufeff" + json.dumps(whole, indent=indent).replace("\n", "\r\n")
    assert pairs_of(write(tmp_path / "a.json", text), langs=("en", "de")) == PAIRS


def test_an_array_is_streamed_and_its_items_have_their_lines(tmp_path):
    text = json.dumps([{"en": "yes " * 500, "de": "ja"}] * 1500, indent=1)
    rows = opened(write(tmp_path / "a.json", text[:-40])).rows
    assert [next(rows)[0] for _ in range(3)] == [2, 6, 10]
    with pytest.raises(UsageError, match="line 5999: not valid JSON"):
        list(rows)


@pytest.mark.parametrize("end", ["", ",]", "] []", " {}]"])
def test_an_array_that_does_not_end_properly_is_refused(tmp_path, end):
    with pytest.raises(UsageError, match="line 1: not valid JSON"):
        pairs_of(write(tmp_path / "a.json", json.dumps(RECORDS)[:-1] + end))


def test_fields_of_keys_and_codes_are_no_sides(tmp_path):
    records = [
        {"key": f"k{n}", "from": "de", "to": "en", "a": f"Haus {n}", "b": f"house {n}"} for n in range(3)
    ]
    text = opened(write(tmp_path / "a.jsonl", json_lines(records)), langs=("en", "de"))
    assert (next(text.pairs), text.langs, text.warnings) == (("house 0", "Haus 0"), ("en", "de"), [])


@pytest.mark.parametrize(
    "line",
    ['{"en": "cut', '["a", "b"]', '"text"', '{"en": "\\ud83d", "de": "x"}', '{"a":' * 50_000],
    ids=["cut", "array", "string", "surrogate", "deep"],
)
def test_a_bad_line_is_named(tmp_path, line):
    with pytest.raises(UsageError, match=r"a\.jsonl, line 2: "):
        pairs_of(write(tmp_path / "a.jsonl", '{"en": "yes", "de": "ja"}\n' + line))


def test_two_files_of_messages_are_paired_by_key_or_else_by_order_with_a_warning(tmp_path):
    def paired(*sides):
        text = opened(*(write(tmp_path / f"{n}.json", json.dumps(side)) for n, side in enumerate(sides)))
        return list(text.pairs), text.warnings

    german = {"menu.open": "Öffnen", "menu.quit": "Beenden"}
    english = {f"other.{n}": "More" for n in range(3)} | {"menu.quit": "Quit", "menu.open": "Open"}
    pairs, (warning,) = paired(german, english)
    assert pairs == [("Öffnen", "Open"), ("Beenden", "Quit")] and "not in the source (3 in all)" in warning
    pairs, (warning,) = paired(german, {"a1": "Quit", "a2": "Open"})
    assert pairs == [("Öffnen", "Quit"), ("Beenden", "Open")] and "paired by order" in warning
