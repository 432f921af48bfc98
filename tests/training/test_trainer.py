import json
import logging
import math
import signal
import sys
import threading

import pytest
import torch

import nmt
from nmt.cli.main import main
from nmt.model.network import Network
from nmt.storage.model_folder import load_model
from nmt.training import update
from nmt.training.update import Updater
from nmt.training.validation import Validator
from tests.training.helpers import (
    after_update,
    checkpoint_steps,
    contents,
    final_tensors,
    rows,
    script_scores,
    steps_of,
)


def poison_gradients(monkeypatch, updates):
    backpropagate, calls = update.backpropagate, []

    def poisoned(network, *arguments):
        calls.append(backpropagate(network, *arguments))
        if len(calls) in updates:
            next(network.parameters()).grad.fill_(math.nan)

    monkeypatch.setattr(update, "backpropagate", poisoned)


def test_the_run_folder_has_its_documented_layout_and_rows(unbroken):
    names = sorted(path.name for path in unbroken.iterdir())
    entries = ".nmt.lock PRIVATE.txt best checkpoints config.yaml data metrics.jsonl ranking.json train.log"
    assert names == entries.split()
    assert [row["kind"] for row in rows(unbroken)] == ["start", *["train"] * 5, "valid", "test"]
    (valid,), last = rows(unbroken, "valid"), rows(unbroken, "train")[-1]
    assert last["loss"] < rows(unbroken, "train")[0]["loss"]
    assert valid["best"] and valid["bleu"] == load_model(unbroken).card.valid_bleu
    assert len(valid["samples"]) == 3
    log = (unbroken / "train.log").read_text()
    assert all(
        part in log for part in ("Read 40 pairs", "Expected time", "Step 10,", "Finished", "Test: BLEU")
    )


def test_logged_tokens_are_the_real_target_tokens(tiny):
    assert tiny.train("--epochs", 2, "data.clean=false") == 0
    targets = load_model(tiny.run).vocabulary.target.encode(
        (tiny.folder / "train.en").read_text().splitlines()
    )
    last = rows(tiny.run, "train")[-1]
    assert (last["tokens"], last["epoch"]) == (2 * sum(len(row) + 1 for row in targets), 2.0)


def test_best_and_latest_both_remain_when_one_checkpoint_is_kept(tiny, monkeypatch):
    script_scores(monkeypatch, 10.0, 30.0, 20.0)
    tested = []
    load_weights = Validator.load_weights
    monkeypatch.setattr(
        Validator,
        "load_weights",
        lambda self, weights, step: (tested.append(step), load_weights(self, weights, step)),
    )
    settings = ["validation.every=2", "training.checkpoint_every=2", "training.keep_checkpoints=1"]
    assert tiny.train("--steps", 6, *settings, "training.ranking=false") == 0
    card = load_model(tiny.run).card
    assert (card.steps, card.valid_bleu, checkpoint_steps(tiny.run)) == (4, 30.0, [6])
    assert [row["best"] for row in rows(tiny.run, "valid")] == [True, True, False]
    assert tested == [2, 4, 6, 4]  # the test is of the best model, not the last


def test_the_shipped_weights_are_the_average(unbroken):
    state, shipped = final_tensors(unbroken), load_model(unbroken).network.weights()
    for name, weight in shipped.items():
        assert torch.equal(weight, state[f"average/{name}"])
    assert any(not torch.equal(weight, state[f"weights/{name}"]) for name, weight in shipped.items())


def test_the_best_model_can_be_chosen_by_loss(tiny, monkeypatch):
    script_scores(monkeypatch, 10.0, 30.0, losses=[1.0, 2.0])
    assert tiny.train("validation.every=5", "validation.metric=loss") == 0
    assert load_model(tiny.run).card.steps == 5


@pytest.mark.parametrize(
    ("setting", "last"), [("validation.patience=2", 4), ("validation.stop_at_bleu=25", 2)]
)
def test_a_run_stops_early_and_stays_finished(tiny, monkeypatch, capsys, setting, last):
    script_scores(monkeypatch, 10.0, 30.0, 20.0, 30.0)
    for _ in range(2):
        assert tiny.train("validation.every=1", setting) == 0
        assert setting.partition("=")[0] in capsys.readouterr().err
        assert steps_of(tiny.run, "valid") == list(range(1, last + 1))


def test_checkpoints_come_by_time_and_never_cause_a_validation(tiny):
    assert tiny.train("training.checkpoint_minutes=1e-9", "training.keep_checkpoints=99") == 0
    assert checkpoint_steps(tiny.run) == list(range(1, 11))
    assert steps_of(tiny.run, "valid") == [10]


def test_a_time_limit_ends_the_run_with_its_decay_done(tiny, monkeypatch):
    class Clock:  # an update takes a minute, and a validation an hour
        now = 0.0

        def perf_counter(self):
            return self.now

    def taking(seconds, function):
        def slow(*arguments):
            clock.now += seconds
            return function(*arguments)

        return slow

    clock = Clock()
    monkeypatch.setattr("nmt.training.trainer.time", clock)
    monkeypatch.setattr(Updater, "update", taking(60, Updater.update))
    monkeypatch.setattr(Validator, "validate", taking(3600, Validator.validate))
    assert tiny.train("--max-time", "20m", "validation.every=10", "optimizer.decay=linear") == 0
    last = rows(tiny.run, "train")[-1]
    assert (last["step"], last["seconds"], last["learning_rate"]) == (20, 1200, pytest.approx(0.02 / 20))
    assert "Expected time: about 18 min" in (tiny.run / "train.log").read_text()


def test_the_device_is_read_only_at_log_lines(tiny, monkeypatch):
    totals, reads = Updater.totals, []
    monkeypatch.setattr(Updater, "totals", lambda self: reads.append(1) or totals(self))
    monkeypatch.setattr("nmt.training.trainer.ESTIMATE_SECONDS", 1e9)
    assert tiny.train("--steps", 40, "training.log_every=20") == 0
    assert len(reads) == 3  # at the start, and for two lines


def test_one_nan_gradient_is_skipped_and_counted(tiny, monkeypatch, capsys):
    poison_gradients(monkeypatch, {3})
    assert tiny.train() == 0
    assert [row["skipped"] for row in rows(tiny.run, "train")] == [0, 1, 1, 1, 1]
    assert all(math.isfinite(row["loss"]) for row in rows(tiny.run, "train"))
    assert all(tensor.isfinite().all() for tensor in final_tensors(tiny.run).values())
    assert "skipped 1 of the last 2 updates" in capsys.readouterr().err


def test_persistent_nan_stops_the_run_and_spares_what_was_saved(tiny, monkeypatch, capsys):
    assert tiny.train() == 0
    saved = contents(tiny.run / "best"), contents(tiny.run / "checkpoints")
    poison_gradients(monkeypatch, range(1000))
    assert tiny.train("--steps", 1000, "training.checkpoint_every=3") == 1
    assert "diverged by step 30" in capsys.readouterr().err
    assert (contents(tiny.run / "best"), contents(tiny.run / "checkpoints")) == saved
    assert rows(tiny.run, "train")[-1]["loss"] is None


def test_a_short_run_of_nothing_but_nan_fails(tiny, monkeypatch):
    poison_gradients(monkeypatch, range(1000))
    assert tiny.train() == 1
    assert not (tiny.run / "best").exists()


def test_weights_with_a_nan_validation_loss_never_become_the_best(tiny, monkeypatch):
    script_scores(monkeypatch, 10.0, 99.0, losses=[1.0, math.nan])
    assert tiny.train("validation.every=5") == 1
    assert load_model(tiny.run).card.steps == 5


def test_running_out_of_memory_names_the_setting_to_lower(tiny, monkeypatch, capsys):
    def fail():
        raise torch.OutOfMemoryError("CUDA out of memory")

    after_update(monkeypatch, 1, fail)
    assert tiny.train() == 1
    assert "--set training.batch_tokens=32 --set training.accumulation=2" in capsys.readouterr().err
    assert tiny.train("model.width=10") == 0  # nothing was saved, so anything may still change


def test_a_huge_validation_line_is_scored_within_a_token_budget(tiny, monkeypatch):
    for side, huge in (("de", "eins " * 5000), ("en", "one " * 200)):
        lines = (tiny.folder / f"train.{side}").read_text()
        (tiny.folder / f"valid.{side}").write_text(lines + huge + "\n")
    encode, slots = Network.encode, []
    monkeypatch.setattr(
        Network, "encode", lambda self, source: slots.append(source.numel()) or encode(self, source)
    )
    assert tiny.train("data.test=null", "data.clean=false") == 0
    assert math.isfinite(rows(tiny.run, "valid")[0]["loss"])
    assert 0 < max(slots) < 41 * 1000  # far from padding every line to the long one


def test_validation_bleu_equals_translate_then_eval(tiny, capsys):
    files = [str(tiny.folder / name) for name in ("train.de", "train.en", "out.en")]
    settings = ["search.beam=3", "model.width=16", "model.dropout=0", "training.ranking=false"]
    assert tiny.train("--steps", 60, "--valid", *files[:2], "data.clean=false", *settings) == 0
    assert main(["translate", str(tiny.run), "-i", files[0], "-o", files[2], "--device", "cpu"]) == 0
    capsys.readouterr()
    assert main(["eval", "--hyp", files[2], "--ref", files[1], "--lang", "en", "--json"]) == 0
    bleu = json.loads(capsys.readouterr().out)["bleu"]["score"]
    assert 0 < bleu == max(row["bleu"] for row in rows(tiny.run, "valid"))


def test_a_terminal_gets_one_bar_and_the_log_keeps_the_lines(tiny, monkeypatch, capsys):
    assert tiny.train(out=tiny.folder / "plain") == 0
    plain = capsys.readouterr().err
    assert "Step 10, epoch" in plain and "\r" not in plain
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert tiny.train() == 0
    drawn = capsys.readouterr().err
    assert "100%|" in drawn and "tokens/s" in drawn and "Step 10, epoch" not in drawn
    assert "Step 10, epoch" in (tiny.run / "train.log").read_text()


def test_tensorboard_gets_the_same_figures(tiny):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    assert tiny.train("training.tensorboard=true") == 0
    points = events.EventAccumulator(str(tiny.run / "tensorboard")).Reload().Scalars("train/loss")
    expected = [(row["step"], pytest.approx(row["loss"])) for row in rows(tiny.run, "train")]
    assert [(point.step, point.value) for point in points] == expected


def test_missing_tensorboard_is_named_with_its_install_command(tiny, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "tensorboard", None)
    assert tiny.train("training.tensorboard=true") == 2
    assert 'pip install "nmt[tensorboard]"' in capsys.readouterr().err
    assert not tiny.run.exists()


def test_the_python_api_returns_its_result_and_leaves_the_process_as_it_was(tiny):
    def process_state():
        logger = logging.getLogger("nmt")
        handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
        threads = {thread for thread in threading.enumerate() if not thread.daemon}
        return handlers, list(logger.handlers), logger.level, torch.get_num_threads(), threads

    before = process_state()
    result = nmt.train(tiny.recipe, out=tiny.run, steps=4, settings={"speed.threads": 3})
    assert process_state() == before
    (valid,), (test,) = rows(tiny.run, "valid"), rows(tiny.run, "test")
    assert (result.folder, result.steps, result.seconds) == (tiny.run, 4, valid["seconds"])
    assert (result.valid_bleu, result.test_bleu, len(result.samples)) == (valid["bleu"], test["bleu"], 3)
    assert "Finished" in (tiny.run / "train.log").read_text()


def test_training_works_outside_the_main_thread(tiny):
    thread = threading.Thread(target=nmt.train, args=[tiny.recipe], kwargs={"out": tiny.run})
    thread.start()
    thread.join()
    assert steps_of(tiny.run, "test") == [10]
