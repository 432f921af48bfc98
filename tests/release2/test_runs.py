"""Whole runs that release 2 left stopped must work as they did. scripts/make_format_fixtures.py made them."""

import shutil

import pytest

from tests.release1 import test_runs as release1
from tests.release1.relocation import relocate
from tests.release1.support import FIXTURES, load, output, read_json, run
from tests.release1.test_runs import original_command, resume


def copy(name, tmp_path, monkeypatch):
    folder = shutil.copytree(FIXTURES / "release2" / name, tmp_path.resolve() / name)
    monkeypatch.chdir(folder)
    expected = read_json(folder / "expected.json")
    relocate(folder, expected["folder"])
    return folder, expected


@pytest.fixture
def augmented(tmp_path, monkeypatch):
    return copy("augmented", tmp_path, monkeypatch)


def test_the_model_translates_scores_and_is_described_as_it_was(augmented):
    folder, expected = augmented
    real_text = expected["model"].pop("real_text")
    assert load(folder / "run").translate(list(real_text)) == list(real_text.values())
    release1.test_the_model_translates_and_scores_as_it_did(folder, expected)
    release1.test_inspect_says_what_it_did(folder, expected)
    release1.test_the_report_shows_the_run(folder)


@pytest.mark.parametrize("data", ["with_data", "without_data"])
def test_the_run_resumes_as_it_did(augmented, data):
    if data == "without_data":
        shutil.rmtree(augmented[0] / "run/data")
    assert resume(*augmented, original_command(*augmented)) == []
    assert "differently" not in (augmented[0] / "run/train.log").read_text(encoding="utf-8")


@pytest.mark.parametrize("flags", [[], ["--encoding", "utf-8"]])
def test_a_run_whose_text_is_now_read_otherwise_resumes_with_a_warning_and_its_own_settings(
    tmp_path, monkeypatch, flags
):
    folder, expected = copy("data_recipe", tmp_path, monkeypatch)
    outcome = run(*original_command(folder, expected), *flags)
    assert outcome.status == 0 and "warning: this nmt reads the run's files differently" in outcome.err
    assert "Resuming from step 3 " in outcome.err and "Finished after 5 updates" in outcome.err
    assert "Changed" not in outcome.err and "Chosen" not in outcome.err


def test_a_run_is_found_again_though_its_languages_are_now_told_otherwise(augmented):
    folder, expected = augmented
    (folder / "runs").mkdir()
    (folder / "run").rename(folder / "runs/de-en")
    command = [
        "train",
        "--train",
        "train.de",
        "train.en",
        "--valid",
        "valid.de",
        "valid.en",
        "--device",
        "cpu",
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("nmt.data.formats.two_files.languages_of_files", lambda *_: ("gsw", "en"))
        output(*command)
    assert [path.name for path in (folder / "runs").iterdir()] == ["de-en"]
    assert "Resuming from step 146 " in (folder / "runs/de-en/train.log").read_text(encoding="utf-8")
