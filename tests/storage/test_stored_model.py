"""The first fixture of format 1: an LSTM's checkpoint and best model, without the rest of a run folder."""

import shutil

import pytest

import nmt
from tests.support import FIXTURES, load, metrics, read_json, run, translate, translate_command

FORMAT1 = FIXTURES / "8012cf0/model_and_checkpoint"
EXPECTED = read_json(FORMAT1 / "expected.json")


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FORMAT1, tmp_path / "copy")


def column(folder, kind, field):
    return [row[field] for row in metrics(folder / "run") if row["kind"] == kind]


def test_an_old_model_no_longer_loops():
    folder = FIXTURES / "8012cf0/no_recipe"
    expected = read_json(folder / "expected.json")
    found = translate(load(folder / "run/best").translate, expected["sources"])
    assert "The The The" in "".join(expected["model"]["translations"]) and "The The The" not in "".join(found)


def test_the_model_translates_and_scores_as_it_did(unlimited):
    translator = load(FORMAT1 / "run/best")
    assert translate(translator.translate, EXPECTED["sources"]) == EXPECTED["translations"]
    scores = translator.score(EXPECTED["sources"], EXPECTED["references"])
    assert [score.log_probability for score in scores] == pytest.approx(
        EXPECTED["log_probabilities"], abs=1e-3
    )


def test_the_checkpoint_resumes(folder):
    before = column(folder, "valid", "loss")[-1]
    result = nmt.train(folder / "recipe.yaml", out=folder / "run")
    assert (result.steps, column(folder, "train", "step")) == (304, [150, 300, 304])
    assert "Resuming from step 300" in (folder / "run/train.log").read_text(encoding="utf-8")
    assert column(folder, "valid", "loss")[-1] == pytest.approx(before, abs=0.02)


def test_a_newer_model_is_refused_by_its_version(folder):
    card = folder / "run/best/model.json"
    card.write_text(card.read_text().replace('"format_version": 1', '"format_version": 99'))
    outcome = run(*translate_command(folder / "run", "-i", folder / "valid.tsv"))
    assert outcome.status == 2
    assert "format version 99" in outcome.err
