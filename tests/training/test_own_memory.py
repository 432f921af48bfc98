"""Runs on messages whose wording no phrase can learn, since it depends on a word far away."""

import random
import shutil
import subprocess
import sys

import pytest

from nmt.translate.corrections import CorrectionsFile
from tests.phrases.helpers import sentence_pairs
from tests.support import json_lines, load, output, read_json, write_lines
from tests.training.test_ranking import SMALL, files

RNG = random.Random(0)
ENDINGS = ["cun plasê", "daurman", "se si pues", "cence presse"]
TEMPLATES = [
    (
        f"{source[:-1]} with %s for 12 days.",
        f"{RNG.choice(ENDINGS).capitalize()}: {target[:-1].lower()} cun %s par 12 dîs.",
    )
    for source, target in dict(sentence_pairs(150)).items()
]
VALID = [tuple(side.replace("12", "30") for side in pair) for pair in TEMPLATES[:60]]
LINE, WANTED = (side.replace("12", "7") for side in TEMPLATES[-1])


def train(folder, *flags, valid=VALID):
    data = ["--train", *files(folder, "train", TEMPLATES), "--valid", *files(folder, "valid", valid)]
    return output("train", *data, "--out", folder / "run", *SMALL, "--set", "data.clean=false", *flags)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("remembering")
    return folder / "run", train(folder)


def test_a_run_uses_its_pairs_where_they_win_and_its_model_folder_lacks_them(trained):
    run, printed = trained
    scores = read_json(run / "ranking.json")["scores"]
    assert scores["this run"]["bleu"] > 99 > scores["without its memory"]["bleu"] and "--no-memory" in printed
    lines = [source.replace("12", "7") for source, _ in TEMPLATES[-8:]]
    wanted = [target.replace("12", "7") for _, target in TEMPLATES[-8:]]
    assert load(run).translate(lines) == wanted != load(run).translate(lines, no_memory=True)
    assert {each[0].origin for each in load(run / "best").search(lines)} == {"machine"}
    assert not (run / "best/memory.json").exists() and read_json(run / "best/ranking.json")["memory"] is None


def test_a_run_keeps_no_memory_that_does_not_win(tmp_path):
    train(tmp_path, valid=sentence_pairs(400)[340:])
    assert read_json(tmp_path / "run/ranking.json")["memory"] is None
    assert not (tmp_path / "run/memory.json").exists()


def test_scores_and_json_say_that_a_memory_was_used(trained, tmp_path):
    run = trained[0]
    command = ["eval", "--model", run, "--src", run.parent / "valid.en", "--ref", run.parent / "valid.fur"]
    assert "A memory gave 60 lines (repaired 60)" in output(*command)
    assert json_lines(output(*command, "--json"))[0]["memory"] == {"repaired": 60}
    assert "memory" not in json_lines(output(*command, "--json", "--no-memory"))[0]
    lines = write_lines(tmp_path / "in.en", [LINE, TEMPLATES[0][0]])
    found = json_lines(output("translate", run, "-i", lines, "--format", "jsonl"))
    assert [each["translations"][0]["origin"] for each in found] == ["repaired", "memory"]
    assert found[0]["match"]["source"] == TEMPLATES[-1][0]


def test_a_glossarys_term_beats_a_training_pair(trained):
    assert "zornadis" in load(trained[0]).translate([TEMPLATES[0][0]], glossary={"days": "zornadis"})[0]


@pytest.fixture
def corrected(trained, tmp_path):
    """A copy of the run, in which a training pair and a validation pair have been corrected, one twice."""
    run = shutil.copytree(trained[0], tmp_path / "run")
    pairs = [
        (TEMPLATES[-1][0], "Prin tentatîf."),
        (VALID[0][0], "Alc di gnûf."),
        (TEMPLATES[-1][0], "Just cussì."),
    ]
    CorrectionsFile(run / "corrections.tmx").add(pairs, ("en", "fur"))
    CorrectionsFile(run / "corrections.tmx").add([("The river.", "Der Fluss.")], ("en", "de"))
    return run


def test_every_command_uses_a_runs_corrections_but_not_its_model_folder(corrected):
    line = [TEMPLATES[-1][0]]
    assert load(corrected).translate(line) == ["Just cussì."]
    assert ["Just cussì."] not in (
        load(corrected / "best").translate(line),
        load(corrected).translate(line, no_memory=True),
    )


def test_corrections_serve_after_the_program_changes_its_folder(corrected, monkeypatch):
    monkeypatch.chdir(corrected.parent)
    translator = load("run")
    monkeypatch.chdir(corrected)
    assert translator.translate([TEMPLATES[-1][0]]) == ["Just cussì."]


def test_fine_tuning_learns_all_corrections_in_the_place_of_the_older_pairs(corrected, tmp_path):
    new = tmp_path / "new"
    command = ["train", "--init", corrected, "--train", corrected / "corrections.tmx", "--out", new]
    output(*command, "--steps", 2)
    summary, old = read_json(new / "data/summary.json"), read_json(new / "data/replay.json")["content"]
    assert summary["corpora"][0]["kept"] == 2 and summary["valid_pairs"] == len(VALID) - 1
    assert len(old["corpora"][0]["pairs"]) < len(TEMPLATES)
    memory = read_json(new / "memory.json")
    assert memory[TEMPLATES[-1][0]] == "Just cussì." and memory[TEMPLATES[-2][0]] == TEMPLATES[-2][1]
    assert next(load(new).search([VALID[0][0]]))[0].origin == "correction"
    # It resumes even without its data folder, and can be corrected and fine-tuned in its turn.
    shutil.rmtree(new / "data")
    output(*command, "--steps", 3)
    output(
        "train", "--init", new, "--train", new / "corrections.tmx", "--out", tmp_path / "next", "--steps", 2
    )
    assert read_json(tmp_path / "next/data/summary.json")["valid_pairs"] == len(VALID) - 1


def test_a_bare_model_is_fine_tuned_on_all_corrections_too(corrected, tmp_path):
    model = shutil.copytree(corrected / "best", tmp_path / "model")
    output(
        "train",
        "--init",
        model,
        "--train",
        corrected / "corrections.tmx",
        "--out",
        tmp_path / "new",
        "--steps",
        2,
    )
    assert (
        read_json(tmp_path / "new/data/summary.json")["corpora"][0]["kept"] == 2
        and "far too high" in (tmp_path / "new/train.log").read_text()
    )


@pytest.mark.slow
def test_only_an_export_with_text_takes_the_memory_and_the_corrections_along(corrected, tmp_path):
    lines = [VALID[0][0], TEMPLATES[-2][0].replace("12", "7")]
    output("export", corrected, "-o", tmp_path / "shared")
    assert not {"memory.json", "corrections.tmx"} & {path.name for path in (tmp_path / "shared").iterdir()}
    output("export", corrected, "-o", tmp_path / "whole", "--with-text")
    script = [sys.executable, tmp_path / "whole/translate.py"]
    done = subprocess.run(script, input="\n".join(lines), capture_output=True, encoding="utf-8", check=True)
    assert done.stdout.splitlines() == ["Alc di gnûf.", TEMPLATES[-2][1].replace("12", "7")]
