import csv
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nmt.cli.main import main
from tests.cleaning.helpers import SOUND, changed, clean, clean_files, source
from tests.data.helpers import opened, two_files, write

FEW = SOUND[:20]
COMMAND = ["clean", "--train", "train.en", "train.de"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    two_files(Path(), FEW)


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def test_the_table_gives_each_reason_a_count_and_an_example(capsys):
    clean(Path(), changed({9: SOUND[0], 30: SOUND[0], 12: (source(12), ""), 40: SOUND[39][::-1]}))
    table = capsys.readouterr().out.splitlines()
    assert [line.split(": '")[0].split() for line in table[1:-1]] == [
        ["removed:", "duplicate", "2", "0.3%", "line", "9"],
        ["removed:", "empty", "side", "1", "0.2%", "line", "12"],
        ["mended:", "swapped", "1", "0.2%", "line", "40"],
    ]
    assert source(1)[:20] in table[1]
    assert table[-1] == "Kept 597 of 600, with 1 mended; removed 3."


@pytest.mark.parametrize("langs", [("en", "de"), ("de", "en")])
def test_the_kept_pairs_read_back_in_the_same_direction_with_their_languages(langs):
    write(
        Path("both.csv"),
        "id,English,German\n" + "".join(f'{at},"{a}","{b}"\n' for at, (a, b) in enumerate(FEW)),
    )
    kept = clean_files(Path(), "--train", "both.csv", "--langs", *langs).kept
    assert kept == [pair if langs[0] == "en" else pair[::-1] for pair in FEW]
    assert opened("kept.tsv").langs == langs


TEXTS = st.lists(
    st.sampled_from(['"', "'", "\\", "\t", " ", ",", ";", "=", "#", "de", "en", "7", "ü", "語"]), max_size=6
)


@settings(
    max_examples=20, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
@given(st.lists(st.tuples(TEXTS.map("".join), TEXTS.map("".join)), max_size=8))
def test_every_pair_is_kept_as_training_would_read_it_or_is_rejected(pairs):
    corpus = two_files(Path(), [*pairs, SOUND[0]])["files"]
    read = list(opened(*corpus).rows)
    cleaned = clean_files(Path(), "--train", *corpus)
    assert cleaned.kept == [pair for line, pair in read if line not in cleaned.reasons]
    assert len(cleaned.kept) + len(cleaned.rejected) == len(read)


@pytest.mark.parametrize(("name", "separator"), [("out.csv", ","), ("out.tsv", "\t")])
def test_no_rejected_cell_can_run_as_a_formula(name, separator):
    texts = ["=1+1", "+1", "-1", "@SUM(A1)", 'a",=1', "a;=1"]
    Path("a.en").write_text("".join(f"{text}\n" for text in [*texts, "dog"]))
    Path("a.de").write_text("\n" * len(texts) + "Hund\n")
    assert main(["clean", "--train", "a.en", "a.de", "-o", "kept.tsv", "--rejected", name]) == 0
    with open(name, encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file, delimiter=separator)
    assert header == ["file", "line", "reason", "source", "target"]
    assert [row[3] for row in rows] == ["'=1+1", "'+1", "'-1", "'@SUM(A1)", 'a",=1', "a;=1"]


def test_a_row_that_the_reader_leaves_out_is_rejected_too():
    rows = [f"{left}\t{right}\n" for left, right in FEW]
    cleaned = clean_files(Path(), "--train", write(Path("a.tsv"), "".join([*rows[:9], "alone\n", *rows[9:]])))
    assert cleaned.kept == FEW
    assert [(row["line"], row["source"]) for row in cleaned.rejected] == [("10", "alone")]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-o", "train.de"], "end its name with .tsv"),
        (["-o", "link.tsv"], "-o link.tsv is also an input"),
        (["-o", "old.tsv", "--exclude", "old.tsv"], "-o old.tsv is also an input"),
        (["-o", "old.tsv", "--rejected", "./old.tsv"], "is also the file of kept pairs"),
        (["-o", "kept.xlsx"], "end its name with .tsv or .txt"),
        (["-o", "absent/kept.tsv"], "absent"),
        (["-o", "old.tsv", "--exclude", "absent.en"], "absent.en"),
        (["-o", "old.tsv", "--exclude", "empty.en"], "--exclude empty.en holds no text"),
        (["-o", "old.tsv", "--exclude", "train.en"], "no pair is left, so nothing was written"),
        (["-o", "old.tsv", "--train", "short.en", "train.de"], "short.en has 1 line"),
        (["-o", "old.tsv", "--train", "a.fr", "a.es"], "clean each pair of languages by itself"),
        (["-o", "new.tsv", "--train", "old.tsv", "--align"], "--align takes a text and its translation"),
        (["-o", "old.tsv", "--train", "empty.en", "a.es", "--align"], "empty.en holds no text"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_no_file(capsys, words, message):
    os.link("train.de", "link.tsv")
    for name, text in {
        "old.tsv": "a\tb\n",
        "empty.en": "\n",
        "short.en": "a\n",
        "a.fr": "oui\n",
        "a.es": "sí\n",
    }.items():
        write(Path(name), text)
    before = contents()
    assert main([*COMMAND, *words, "--force"]) == 2
    assert message in capsys.readouterr().err
    assert contents() == before


def test_a_flag_without_effect_is_named(capsys):
    assert main([*COMMAND, "--columns", "2", "1", "-o", "kept.tsv"]) == 0
    assert "warning: --columns is ignored" in capsys.readouterr().err
