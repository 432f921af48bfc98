import json
from pathlib import Path

import pytest

from nmt.config.settings import settings_from
from nmt.corpus.corpora import locate
from nmt.errors import UsageError

LEMMAS = [first + second for first in ("wal", "tal", "mar", "par") for second in ("k", "l", "t", "d", "n")]
ROWS = [
    (lemma, lemma + ending, tags)
    for lemma in LEMMAS
    for ending, tags in (("ed", "V;PST"), ("ing", "V.PTCP;PRS"))
]
JOINED = [(f"{lemma} {tags}", form) for lemma, form, tags in ROWS]


def read(path, columns=None):
    data = settings_from({"data": {"train": str(path), "columns": columns}}, "test").config().data
    text = locate(data).train[0].open()
    return list(text.pairs), "\n".join(text.warnings)


def table(path: Path, rows=ROWS, separator="\t") -> Path:
    path.write_text("".join(separator.join(row) + "\n" for row in rows))
    return path


@pytest.mark.parametrize("columns", [["1,3", "2"], ["1,3", 2], [[1, 3], 2], "1,3 2"])
def test_columns_are_joined_however_they_are_written(tmp_path, columns):
    assert read(table(tmp_path / "english-train"), columns) == (JOINED, "")


def test_columns_of_csv_and_fields_of_records_are_joined(tmp_path):
    assert read(table(tmp_path / "a.csv", separator=","), "1,3 2") == (JOINED, "")
    records = [json.dumps(dict(zip(("lemma", "form", "tags"), row, strict=True))) for row in ROWS]
    assert read(table(tmp_path / "a.jsonl", [[line] for line in records]), "1,3 2") == (JOINED, "")


def test_a_target_may_be_joined_and_tags_alone_are_no_side(tmp_path):
    path = table(tmp_path / "a.tsv", [*ROWS, ("go", "went"), ("", "ran", "V;PST")])
    assert read(path, "2 1,3")[0] == [*(pair[::-1] for pair in JOINED), ("went", "go"), ("ran", "")]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("1,2 2", "column 2 twice"),
        ("1,4 2", "has only 3"),
        ("1,0 2", "number from 1"),
        (["1,", 2], "number from 1"),
    ],
)
def test_impossible_columns_are_refused(tmp_path, columns, message):
    with pytest.raises(UsageError, match=message):
        read(table(tmp_path / "a.tsv"), columns)


@pytest.mark.parametrize(("order", "advice"), [((0, 1, 2), "1,3 2"), ((0, 2, 1), "1,2 3")])
def test_a_column_of_tags_needs_the_flag(tmp_path, order, advice):
    path = table(tmp_path / "a.tsv", [[row[at] for at in order] for row in ROWS])
    with pytest.raises(UsageError, match=f"give --columns {advice}"):
        read(path)


def test_tags_that_are_all_different_are_not_taken_for_the_target(tmp_path):
    path = table(tmp_path / "a.tsv", [("walk", "V;PST", "walked"), ("mouse", "N;PL", "mice")])
    with pytest.raises(UsageError, match="give --columns 1,2 3 .* or --columns 1 3"):
        read(path)
    assert read(path, "1 3") == ([("walk", "walked"), ("mouse", "mice")], "")


def test_labels_beside_sentences_draw_none(tmp_path):
    rows = [(f"We {lemma} home now.", f"Wir {form} heim.", tags) for lemma, form, tags in ROWS]
    assert read(table(tmp_path / "a.tsv", rows))[1] == ""
