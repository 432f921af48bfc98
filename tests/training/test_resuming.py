import os
import re
import shutil
import signal

import pytest
import torch

import nmt
from nmt.cli.main import main
from nmt.storage.model_folder import load_model
from nmt.training.validation import Validator
from tests.training.helpers import (
    assert_same_run,
    checkpoint_steps,
    contents,
    final_tensors,
    rows,
    signal_after,
    steps_of,
    write_pairs,
)


@pytest.fixture
def stopped(tiny, monkeypatch, capsys):
    signal_after(monkeypatch, 5)
    assert tiny.train() == 143
    capsys.readouterr()
    return tiny


def test_the_same_seed_gives_the_same_model_and_another_seed_does_not(tiny, unbroken):
    assert tiny.train() == 0
    assert_same_run(tiny.run, unbroken)
    assert tiny.train("--seed", 2, out=tiny.folder / "other") == 0
    with pytest.raises(AssertionError):
        assert_same_run(tiny.folder / "other", unbroken)


@pytest.mark.parametrize(("number", "step"), [(signal.SIGTERM, 5), (signal.SIGINT, 4), (signal.SIGTERM, 10)])
def test_a_signal_saves_at_the_next_update_and_the_run_resumes_exactly(
    tiny, unbroken, monkeypatch, number, step
):
    signal_after(monkeypatch, step, number)
    assert tiny.train() == 128 + number
    assert checkpoint_steps(tiny.run) == [step]
    assert rows(tiny.run, "valid") == []
    assert tiny.train() == 0
    assert_same_run(tiny.run, unbroken)


@pytest.mark.parametrize("work", ["validate", "test"])
def test_a_signal_cuts_scoring_short_and_resuming_makes_it_up(tiny, unbroken, monkeypatch, work):
    def interrupted(self, *arguments):
        os.kill(os.getpid(), signal.SIGTERM)
        pytest.fail("the scoring went on")

    with monkeypatch.context() as patch:
        patch.setattr(Validator, work, interrupted)
        assert tiny.train() == 143
    assert tiny.train() == 0
    assert_same_run(tiny.run, unbroken)


def test_resuming_is_exact_with_every_source_of_chance(tiny, monkeypatch):
    options = ["--epochs", 3, "vocab.dropout=0.2", "training.rdrop=1", "training.two_way_epochs=1"]
    options += ["training.accumulation=2", "validation.every=4", "optimizer.name=adam"]
    assert tiny.train(*options, out=tiny.folder / "whole") == 0
    for _ in range(2):
        signal_after(monkeypatch, 3)
        assert tiny.train(*options) == 143
    assert tiny.train(*options) == 0
    assert_same_run(tiny.run, tiny.folder / "whole")


@pytest.mark.parametrize(("precision", "instruction_set"), [("fp32", ""), ("bf16", ""), ("fp32", "none")])
def test_resuming_is_exact_on_two_threads_with_the_native_library_and_without(
    tiny, monkeypatch, precision, instruction_set
):
    monkeypatch.setenv("NMT_ISA", instruction_set)
    monkeypatch.setattr("nmt.backends.cpu.kernels.ENTRIES_A_PART", 1)  # so that even this model is shared
    options = ["--steps", 4, "speed.threads=2", f"speed.precision={precision}"]
    assert tiny.train(*options, out=tiny.folder / "whole") == 0
    signal_after(monkeypatch, 2)
    assert tiny.train(*options) == 143
    assert tiny.train(*options) == 0
    assert_same_run(tiny.run, tiny.folder / "whole")
    assert ("native kernels" in rows(tiny.run, "start")[0]["path"]) == (instruction_set != "none")


def test_a_finished_run_says_so_and_is_left_alone(tiny, capsys):
    assert tiny.train() == 0
    before, first = contents(tiny.run), capsys.readouterr()
    assert tiny.train() == 0
    second = capsys.readouterr()
    assert "has already finished" in second.err
    assert (contents(tiny.run), second.out) == (before, first.out)


def test_raising_the_length_continues_a_finished_run_on_the_new_schedule(tiny):
    assert tiny.train() == 0
    assert tiny.train("--steps", 20, "optimizer.decay=linear") == 0
    assert "schedule for the new length, 20 updates" in (tiny.run / "train.log").read_text()
    assert steps_of(tiny.run, "train") == list(range(2, 21, 2))
    assert (steps_of(tiny.run, "start"), steps_of(tiny.run, "test")) == ([0], [20])
    assert rows(tiny.run, "train")[5]["learning_rate"] == pytest.approx(0.02 * (1 - 11 / 20))


def test_lowering_the_length_ends_a_stopped_run_with_a_model(stopped):
    assert stopped.train("--steps", 3) == 0
    assert load_model(stopped.run).card.steps == 5


def test_another_rate_and_batch_size_are_applied_and_logged(stopped, unbroken):
    assert stopped.train("optimizer.learning_rate=0.002", "training.batch_tokens=256") == 0
    log = (stopped.run / "train.log").read_text()
    assert "optimizer.learning_rate was 0.02 and is now 0.002" in log
    assert "training.batch_tokens was 64 and is now 256" in log
    ours, usual = rows(stopped.run, "train")[-1], rows(unbroken, "train")[-1]
    assert ours["learning_rate"] == pytest.approx(usual["learning_rate"] / 10)
    assert ours["tokens"] > 1.3 * usual["tokens"]
    assert "batch_tokens: 256" in (stopped.run / "config.yaml").read_text()


def test_new_search_settings_reach_a_finished_runs_model(tiny):
    assert tiny.train() == 0
    assert tiny.train("search.beam=3") == 0
    assert load_model(tiny.run).card.search.beam == 3


def test_other_data_architecture_or_seed_is_refused_by_name(stopped, unbroken, capsys):
    before = contents(stopped.run)
    other = write_pairs(stopped.folder / "other", 40, seed=9)
    refusals = {
        "seed was 1 and is now 2": ["--seed", 2],
        "model.width was 8 and is now 16": ["model.width=16"],
        "model.decoder_cell": ["model.decoder_cell=gru"],
        "vocab.size": ["vocab.size=400"],
        "optimizer.name": ["optimizer.name=adam"],
        "data.max_length": ["data.max_length=4"],
        "data.train": ["--train", *other],
        "data.valid": ["--valid", *other],
        "weights or tags": [
            f"data.train={{files: [{stopped.folder}/train.de, {stopped.folder}/train.en], weight: 2}}"
        ],
        "data.langs": ["--langs", "de", "zh"],
        "training.init": ["--init", unbroken],
    }
    for name, flags in refusals.items():
        assert stopped.train(*flags) == 2
        assert name in capsys.readouterr().err
        assert contents(stopped.run) == before


def test_a_run_resumes_after_it_and_its_data_have_moved_and_its_arrays_are_gone(
    stopped, unbroken, tmp_path_factory
):
    moved = type(stopped)(shutil.move(stopped.folder, tmp_path_factory.mktemp("elsewhere") / "a, b"))
    shutil.rmtree(moved.run / "data")
    assert moved.train() == 0
    assert_same_run(moved.run, unbroken)


def test_the_folder_alone_resumes_a_run(stopped, unbroken):
    assert main(["train", "--out", str(stopped.run), "--device", "cpu"]) == 0
    assert_same_run(stopped.run, unbroken)


def test_the_stored_settings_are_a_recipe_that_repeats_the_run(unbroken, tmp_path):
    nmt.train(unbroken / "config.yaml", out=tmp_path / "again")
    assert_same_run(tmp_path / "again", unbroken)


def test_a_run_without_a_recipe_keeps_its_first_choices(tiny, monkeypatch, capsys):
    command = ["train", "--train", *write_pairs(tiny.folder / "own", 40, 3), "--out", str(tiny.run)]
    command += ["--set", "search.beam=1"]
    choices = {"model": {"width": 12}, "training": {"steps": 4}}
    monkeypatch.setattr("nmt.config.presets.choose_settings", lambda *_: choices)
    signal_after(monkeypatch, 2)
    assert main(command) == 143
    assert "model.width=12, training.steps=4" in capsys.readouterr().err
    choices = {"model": {"width": 64}, "training": {"steps": 400}}  # as on another device
    assert main(command) == 0
    card = load_model(tiny.run).card
    assert (card.model.width, card.steps) == (12, 4)


def test_fine_tuning_starts_from_the_old_weights_vocabulary_and_shape(tiny, unbroken):
    new = write_pairs(tiny.folder / "new", 30, seed=5)
    tiny.recipe.write_text(tiny.recipe.read_text().replace("width: 8", "width: 32"))
    assert tiny.train("--train", *new, "--init", unbroken, "optimizer.learning_rate=1e-6") == 0
    old, tuned = load_model(unbroken), load_model(tiny.run)
    assert tuned.vocabulary.source.model_proto == old.vocabulary.source.model_proto
    torch.testing.assert_close(tuned.network.weights(), old.network.weights(), rtol=0, atol=1e-4)
    assert any(
        not torch.equal(a, b)
        for a, b in zip(tuned.network.parameters(), old.network.parameters(), strict=True)
    )


def test_fine_tuning_resumes_without_the_model_that_it_started_from(tiny, unbroken, monkeypatch):
    base = shutil.copytree(unbroken / "best", tiny.folder / "base")
    assert tiny.train("--init", base, out=tiny.folder / "whole") == 0
    signal_after(monkeypatch, 5)
    assert tiny.train("--init", base) == 143
    shutil.rmtree(base)
    assert tiny.train("--init", base) == 0
    torch.testing.assert_close(final_tensors(tiny.run), final_tensors(tiny.folder / "whole"), rtol=0, atol=0)


def test_fine_tuning_refuses_a_flag_that_changes_the_shape(tiny, unbroken, capsys):
    assert tiny.train("--init", unbroken, "model.width=16") == 2
    assert "fixes model.width at 8" in capsys.readouterr().err
    assert tiny.train("--init", unbroken, f"vocab.model={unbroken}/best/subwords.model") == 2
    assert "its own vocabulary" in capsys.readouterr().err
    assert not tiny.run.exists()


def test_a_narrow_model_trains_in_fp32_but_a_run_from_before_that_rule_keeps_bf16(tiny, monkeypatch):
    def precisions(run):
        return re.findall(r"Training on the CPU: .*(bf16|fp32)", (run / "train.log").read_text())

    monkeypatch.setattr("nmt.backends.choose.processor_has_bf16", lambda: True)
    assert (
        tiny.train("--steps", 1) == tiny.train("--steps", 1, "model.width=128", out=tiny.folder / "wide") == 0
    )
    with monkeypatch.context() as earlier:
        earlier.setattr("nmt.config.presets.NARROWEST_IN_BF16", 0)
        assert tiny.train("--steps", 1, out=tiny.folder / "old") == tiny.train("--steps", 2) == 0
    assert tiny.train("--steps", 2, out=tiny.folder / "old") == 0
    found = [precisions(tiny.folder / name) for name in ("run", "wide", "old")]
    assert found == [["fp32", "fp32"], ["bf16"], ["bf16", "bf16"]]
