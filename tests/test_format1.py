"""What format 1 wrote must keep working. scripts/make_format_fixtures.py made these files."""

import json
import shutil
from pathlib import Path

import pytest

import nmt
from nmt.cli.main import main
from tests.training.helpers import rows, steps_of

FIXTURES = Path(__file__).parent / "fixtures" / "format1"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text())


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FIXTURES, tmp_path / "format1")


def test_the_model_translates_and_scores_as_it_did():
    translator = nmt.Translator.load(FIXTURES / "run/best", device="cpu")
    assert translator.translate(EXPECTED["sources"]) == EXPECTED["translations"]
    scores = translator.score(EXPECTED["sources"], EXPECTED["references"])
    assert [score.log_probability for score in scores] == pytest.approx(
        EXPECTED["log_probabilities"], abs=1e-3
    )


def test_the_checkpoint_resumes(folder):
    before = rows(folder / "run", "valid")[-1]
    result = nmt.train(folder / "recipe.yaml", out=folder / "run")
    assert (result.steps, steps_of(folder / "run", "train")) == (304, [150, 300, 304])
    assert "Resuming from step 300" in (folder / "run/train.log").read_text()
    assert rows(folder / "run", "valid")[-1]["loss"] == pytest.approx(before["loss"], abs=0.02)


def test_a_newer_model_is_refused_by_its_version(folder, capsys):
    card = folder / "run/best/model.json"
    card.write_text(card.read_text().replace('"format_version": 1', '"format_version": 99'))
    assert main(["translate", str(folder / "run"), "-i", str(folder / "valid.tsv")]) == 2
    assert "format version 99" in capsys.readouterr().err
