import shutil

import pytest

from nmt.storage import checkpoints
from nmt.storage.model_folder import load_model
from nmt.storage.run_folder import RunFolder
from tests.training.helpers import (
    after_update,
    assert_same_run,
    checkpoint_steps,
    contents,
    script_scores,
    signal_after,
)

DAMAGE = {
    "a bit of a tensor": lambda content: content[:-9] + bytes([content[-9] ^ 1]) + content[-8:],
    "a digit of the record": lambda content: content.replace(b'stale\\":0', b'stale\\":1'),
    "the version": lambda content: content.replace(b'"format_version":"1"', b'"format_version":"3"'),
    "cut short": lambda content: content[: len(content) // 2],
    "zeroed": lambda content: bytes(len(content)),
    "emptied": lambda content: b"",
}


@pytest.fixture
def saved_twice(tiny, monkeypatch):
    signal_after(monkeypatch, 7)
    assert tiny.train("training.checkpoint_every=4") == 143
    assert checkpoint_steps(tiny.run) == [4, 7]
    return RunFolder(tiny.run).checkpoint_files()


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_checkpoint_gives_way_to_the_one_before(tiny, saved_twice, unbroken, capsys, damage):
    saved_twice[1].write_bytes(DAMAGE[damage](saved_twice[1].read_bytes()))
    assert tiny.train("training.checkpoint_every=100") == 0
    log = capsys.readouterr().err
    assert f"warning: {saved_twice[1]} is damaged" in log and "Resuming from step 4" in log
    assert checkpoint_steps(tiny.run) == [4, 10]
    assert_same_run(tiny.run, unbroken)


def test_a_run_with_only_damaged_checkpoints_is_not_started_over(tiny, saved_twice, capsys):
    for path in saved_twice:
        path.write_bytes(path.read_bytes()[:-1])
    before = contents(tiny.run)
    assert tiny.train() == 2
    assert "every checkpoint" in capsys.readouterr().err
    assert contents(tiny.run) == before


def test_a_newer_checkpoint_format_is_refused_by_name(tiny, monkeypatch, capsys):
    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "FORMAT_VERSION", 2)
        assert tiny.train() == 0
    assert tiny.train() == 2
    assert "has format version 2, and this nmt reads up to version 1" in capsys.readouterr().err


def test_a_model_whose_checkpoints_were_deleted_is_not_overwritten(tiny, capsys):
    assert tiny.train() == 0
    shutil.rmtree(tiny.run / "checkpoints")
    before = contents(tiny.run)
    assert tiny.train() == 2
    assert f"--init {tiny.run}" in capsys.readouterr().err
    assert contents(tiny.run) == before


def test_a_better_model_saved_after_the_last_checkpoint_survives_a_crash(tiny, monkeypatch):
    script_scores(monkeypatch, 10.0, 50.0, 10.0, 20.0, 30.0)  # the run goes worse the second time
    after_update(monkeypatch, 9, lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        tiny.train("validation.every=4")
    assert tiny.train("validation.every=4") == 0
    card = load_model(tiny.run).card
    assert (card.steps, card.valid_bleu) == (8, 50.0)


def test_a_finished_run_whose_model_was_deleted_saves_its_last_weights(tiny):
    assert tiny.train() == 0
    shutil.rmtree(tiny.run / "best")
    assert tiny.train() == 0
    assert load_model(tiny.run).card.steps == 10
