import pytest

from nmt.storage.model_folder import load_model
from tests.training.helpers import after_update, assert_same_run, contents


def test_a_second_trainer_is_refused_and_the_first_is_unharmed(tiny, unbroken, monkeypatch, capsys):
    second = []
    after_update(monkeypatch, 3, lambda: second.append(tiny.train()))
    assert tiny.train() == 0
    assert second == [2]
    assert "another trainer is running" in capsys.readouterr().err
    assert_same_run(tiny.run, unbroken)


def test_somebodys_files_beside_a_run_are_left_alone(tiny):
    tiny.run.mkdir()
    (tiny.run / "notes.txt").write_text("mine")
    assert tiny.train() == 0
    theirs = ["notes.txt", "checkpoints/step-1.txt", "checkpoints/.draft.partial", "best/.draft.partial"]
    for name in theirs:
        (tiny.run / name).write_text("mine")
    assert tiny.train("--steps", 14, "training.checkpoint_every=1", "training.keep_checkpoints=1") == 0
    assert [(tiny.run / name).read_text() for name in theirs] == ["mine"] * 4


@pytest.mark.parametrize("name", ["config.yaml", "data/a.txt", "checkpoints/last.pt", "best/x", "model.json"])
def test_a_folder_whose_files_a_run_would_overwrite_is_refused(tiny, capsys, name):
    (tiny.run / name).parent.mkdir(parents=True)
    (tiny.run / name).write_text("mine")
    before = contents(tiny.run)
    assert tiny.train() == 2
    assert "--out" in capsys.readouterr().err
    assert contents(tiny.run) == before


def test_a_model_can_be_loaded_while_its_run_goes_on(tiny, monkeypatch):
    seen = []
    after_update(monkeypatch, 9, lambda: seen.append(load_model(tiny.run).card.steps))
    assert tiny.train("validation.every=2", "training.checkpoint_every=4") == 0
    assert seen[0] in (2, 4, 6, 8)
