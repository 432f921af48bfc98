import json

import pytest

from nmt.translate.translator import Translator
from tests.model.helpers import save_model
from tests.search.helpers import random_model
from tests.support import output, run, write_lines
from tests.translate.helpers import PAIRS, scripted


@pytest.fixture
def model(tmp_path, monkeypatch):
    """A folder that loads as the scripted model."""
    save_model(random_model(), tmp_path / "model")
    monkeypatch.setattr(Translator, "load", lambda *paths, **options: scripted())
    return tmp_path / "model"


def test_warnings_are_summed_up_on_stderr_and_stdout_keeps_its_lines(model, tmp_path):
    lines = write_lines(tmp_path / "in", ["Ein Hund.", "Ein 北京.", "", "Ein 京."])
    outcome = run("translate", model, "-i", lines)
    assert outcome.out.splitlines() == ["A dog.", "A 北京.", "", "A 京."]
    assert (
        outcome.err
        == "warning: characters that the model has not seen, in 2 of 4 lines: line 2 ('北京'), 4\n"
    )
    assert run("translate", model, "-i", lines, "--raw").err == ""


def test_json_has_confidence_warnings_and_the_closest_match(model, tmp_path):
    memories = [
        write_lines(tmp_path / f"{n}.tsv", [row]) for n, row in enumerate(["Ein Hund!\tDog!", "Haus\tHome"])
    ]
    lines = write_lines(tmp_path / "in", ["Ein Hund.", "Haus", "Ein ~Ball~ 京 #Hut."])
    flags = [
        "--memory",
        memories[0],
        "--memory",
        memories[1],
        "--protect-pattern",
        "~.*~",
        "--protect-pattern",
        "#Hut",
    ]
    rows = list(
        map(json.loads, output("translate", model, "-i", lines, "--format", "jsonl", *flags).splitlines())
    )
    assert [row["match"] and row["match"]["score"] for row in rows] == [88.9, 100, None]
    assert [[row["translations"][0][key] for key in ("text", "confidence", "warnings")] for row in rows] == [
        ["Dog.", 0.9, {}],
        ["Home", 1, {}],
        ["A ~Ball~ 京 #Hut.", 0.9, {"unseen_characters": "京"}],
    ]


def test_eval_scores_each_form_of_the_test_set(model, tmp_path):
    source, reference = (
        write_lines(tmp_path / name, side[:30])
        for name, side in zip("sr", zip(*PAIRS, strict=True), strict=True)
    )
    words = ["eval", "--model", model, "--src", source, "--ref", reference, "--robustness"]
    found, raw = (json.loads(output(*words, "--json", *flags))["robustness"] for flags in ([], ["--raw"]))
    assert list(found["bleu"].values()) == pytest.approx([100] * 8) and raw["bleu"]["upper"] < 20
    assert found["numbers"]["kept"] == found["numbers"]["total"] > 0
    assert "Names kept: 100% (" in output(*words)
    assert "applies to --model" in run("eval", "--hyp", source, "--ref", reference, "--robustness").err
