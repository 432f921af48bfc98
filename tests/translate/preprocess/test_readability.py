"""Text that a model cannot read. The sentences are model-written, and the rare words generated."""

import io
import json
import random
import sys

import pytest

from nmt.translate.translator import languages_of
from tests.model.helpers import save_model
from tests.support import run, write_lines
from tests.translate.helpers import PAIRS, best, scripted

GERMAN, FRENCH = "Ein Hund sieht den Ball.", "Les enfants jouent dans le jardin qui est à eux."
ENGLISH, CHINESE = "The dog sees a ball and the woman hears no hat.", "今天天气很好，我们去公园。"


def rich_pairs():
    """With enough words for a word table to tell languages apart."""
    rng = random.Random(0)
    words = [
        ["".join(rng.choices(["ge", "ver", "sch", "ung", "lich", "ei", "en"], k=4)), f"w{n}"]
        for n in range(900)
    ]
    rows = [rng.sample(words, 3) for _ in range(2000)]
    return (
        *PAIRS * 3,
        *((f"Ein {' '.join(w for w, _ in row)}.", f"A {' '.join(w for _, w in row)}.") for row in rows),
    )


@pytest.fixture(scope="module")
def translator():
    return scripted(pairs=rich_pairs())


@pytest.mark.parametrize(
    ("line", "reason"),
    [(CHINESE, "another script"), (FRENCH, "another language"), (ENGLISH, "the target language")],
)
def test_it_is_left_as_it_is_and_marked(translator, line, reason):
    found = best(translator, line)
    assert (found.text, found.warnings, found.confidence) == (line, {"unreadable": reason}, 0)
    assert best(translator, line, raw=True).pieces


def test_only_the_sentence_that_cannot_be_read_is_left(translator):
    found = best(translator, f"{GERMAN} {GERMAN} {CHINESE}")
    assert (
        found.text == f"A dog sees the ball. A dog sees the ball. {CHINESE}"
        and "unreadable" in found.warnings
    )


@pytest.mark.parametrize(
    "line", ["Ein Hund sieht Jean Claude Van Damme.", "Ein Mann sucht den vergeblichen Quatsch."]
)
def test_names_and_unknown_words_are_read(translator, line):
    assert "unreadable" not in best(translator, line).warnings


def test_a_model_from_a_language_into_itself_reads_anything():
    assert best(scripted(lambda text: "Ein Hund.", langs=("de", "de")), CHINESE).text == "Ein Hund."


def test_a_file_of_it_is_refused_and_a_pipe_or_a_short_file_is_not(translator, tmp_path, monkeypatch):
    save_model(languages_of(translator).model, model := tmp_path / "model")
    write_lines(file := tmp_path / "in.txt", [ENGLISH] * 19 + ["", "12", GERMAN])
    for command in (
        ["translate", model, "-i", file],
        ["eval", "--model", model, "--src", file, "--ref", file],
    ):
        refused = run(*command)
        assert refused.status == 2 and "in.txt is nearly all in the target language" in refused.err
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(file.read_bytes())))
    piped = run("translate", model, "--format", "jsonl")
    assert "unreadable" in json.loads(piped.out.splitlines()[0])["translations"][0]["warnings"]
    assert "cannot read, left as it is, in 19 of 22 lines" in piped.err
    for lines in ([ENGLISH] * 19, [ENGLISH] * 17 + [GERMAN] * 3):
        write_lines(file, lines)
        assert run("translate", model, "-i", file).status == 0


def test_a_glossary_whose_columns_are_backwards_is_turned_round(translator, tmp_path):
    for rows in (["Hund\tgirl", "Ball\that"], ["girl\tHund", "hat\tBall"]):
        write_lines(terms := tmp_path / f"{rows[0][0]}.tsv", rows)
        assert best(translator, GERMAN, glossary=terms).text == "A girl sees the hat."


def test_labels_are_read_as_they_were_trained_and_get_the_case_of_the_targets():
    labels = [(f"Den {noun} Sucht", f"Seeks the {noun.lower()}") for noun in ("Ball", "Hut")] * 30
    translator = scripted(lambda text: "seeks the ball", pairs=(*PAIRS, *labels), phrases=True)
    assert translator.translate(["Den Ball Sucht"]) == ["Seeks the ball"] and translator.read == [
        "Den Ball Sucht"
    ]
    headings = [(f"Den {noun} suchen", "Seek the Round Thing") for noun in ("Ball", "Hut")] * 30
    translator = scripted(lambda text: "seek the ball", pairs=(*PAIRS, *headings))
    assert translator.translate(["Den Ball suchen"]) == ["Seek the Ball"]


def test_a_model_that_has_learned_stand_ins_reads_them():
    translator = scripted(pairs=(*PAIRS, *[("Ein ⒜ sieht ⒝.", "A ⒜ sees ⒝.")] * 20))
    assert translator.translate(["Ein %s sieht {x}."]) == ["A %s sees {x}."]
    assert translator.read == ["Ein ⒜ sieht ⒝."]
