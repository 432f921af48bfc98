"""The benchmark's arithmetic, and its measuring of nmt. The peers need the network, and are not run here."""

import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

import nmt
import peers
from harness.report import exit_status
from nmt.cli.main import main
from side_by_side import peer_process, speed_recipe
from side_by_side.checkpoints import save_in_half_precision
from side_by_side.results import Machine, Progress, Results, steady_speed
from side_by_side.table import markdown
from tests.scoring.helpers import write
from tests.search.helpers import word_pairs

MACHINE = Machine(description="a machine", matrix_type="fp32", matrix_rate=1e5)


@pytest.fixture
def command_line(tmp_path, monkeypatch):
    for split, count in {"train": 60, "valid": 4, "test": 4}.items():
        for lang, lines in zip(("de", "en"), zip(*word_pairs(count), strict=True), strict=True):
            write(tmp_path / f"{split}.{lang}", lines)
    monkeypatch.setattr(peers, "measure_machine", lambda device: MACHINE.model_copy())
    monkeypatch.setenv("PYTHONPATH", str(Path(nmt.__file__).parents[1]), prepend=os.pathsep)
    folders = [str(tmp_path), str(tmp_path / "kept")]
    return lambda flags: monkeypatch.setattr(
        sys, "argv", ["benchmark", *folders, "--device", "cpu", *flags.split()]
    )


def test_speed_leaves_out_the_warm_up():
    history = [Progress(step, seconds=(step > 0) * 30 + step / 2, tokens=100 * step) for step in range(11)]
    assert steady_speed(history) == 200
    assert steady_speed(history[:2]) is None


def test_a_peers_clock_stops_while_it_is_validated(command_line, tmp_path, monkeypatch):
    command_line("--validate-every 2 --target-bleu 30")
    plan, clock, scores = peers.read_plan(tmp_path), SimpleNamespace(now=0.0), iter([10.0, 30.0])
    plan.folder.mkdir()
    Results(machine=MACHINE).write(plan.results)

    def validate(stopwatch):
        clock.now += 1000
        return next(scores)

    monkeypatch.setattr(
        peer_process, "time", SimpleNamespace(time=lambda: 7.0, perf_counter=lambda: clock.now)
    )
    monkeypatch.setattr(peer_process.Stopwatch, "_validation_bleu", validate)
    peer = SimpleNamespace(plan=plan, name="opennmt", module=SimpleNamespace(save=lambda trainer, path: None))
    stopwatch, trainer = (
        peer_process.Stopwatch(peer, launched=2.0),
        SimpleNamespace(model=torch.nn.Linear(9, 10)),
    )
    with pytest.raises(peer_process.Finished):
        for _ in range(100):
            stopwatch.before_update(trainer, tokens=150)
            clock.now += 3
    table = markdown(Results.read(plan.results))
    assert "| **Real target tokens/s** | 50 |" in table
    assert "| Share of the matmul rate | 30.0% |" in table  # 6 × 100 × 50 of 100,000
    assert "| Launch to first update | 5.0 s |" in table
    assert "| Training time to validation BLEU | 30 in 12.0 s |" in table


def test_a_kept_checkpoint_stays_tied(tmp_path):
    table = torch.randn(4, 4)
    save_in_half_precision({"model": {"in": table}, "generator": {"out": table.detach()}}, tmp_path / "kept")
    kept = torch.load(tmp_path / "kept")
    assert kept["model"]["in"] is kept["generator"]["out"] and torch.equal(kept["model"]["in"], table.half())


def test_nmt_is_measured_through_its_command_line(command_line, tmp_path, capsys):
    command_line(
        "--systems nmt --width 8 --pieces 300 --steps 6 --validate-every 3 "
        "--batch-tokens 40 --set speed.threads=1"
    )
    assert exit_status(peers.main) == 0
    results = json.loads((tmp_path / "kept" / "cpu.json").read_text())
    training, translation = results["training"]["nmt"], results["translation"]["nmt"]
    assert (training["steps"], [step for step, *_ in training["validations"]]) == (6, [3, 6])
    assert (translation["lines"], translation["parameters"]) == (4, training["parameters"])
    assert "not measured" not in capsys.readouterr().out


def test_a_commands_time_is_split_by_its_own_rows():
    rows = [
        {"kind": "start", "time": 104.0, "parameters": 7},
        {"kind": "valid", "time": 106.0, "bleu": 42.5},
        {"kind": "train", "time": 108.5, "seconds": 3.0, "tokens": 900, "peak_memory": 2 * 10**9},
        {"kind": "valid", "time": 109.0, "bleu": 41.0},
    ]
    commands = {"seed=1": speed_recipe.command_figures(rows, launched=100.0, ended=109.5)}
    body = markdown(Results(machine=MACHINE, commands=commands)).splitlines()[4:11]
    cells = [line.split(" | ")[1].removesuffix(" |") for line in body]
    assert cells == ["300", "42.5", "9.5 s", "4.0 s", "3.0 s", "2.0 s", "0.5 s"]


def test_each_variant_of_the_speed_recipe_is_a_new_run_twice(command_line, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(speed_recipe, "run_python", lambda plan, log, words, environment: main(words[2:]))
    tiny = ["model.width=8", "vocab.size=300", "training.epochs=1", "search.beam=1"]
    command_line(f"--systems nmt --measures recipe --set {' --set '.join(tiny)}")
    assert exit_status(peers.main) == 0
    table, log = capsys.readouterr()
    assert log.count("Finished after") == 6 and "the 60 training sources" in table
    assert all(setting in table for setting in speed_recipe.VARIANTS)


def test_translating_without_a_kept_model_is_refused_before_any_work(command_line, tmp_path, capsys):
    command_line("--systems opennmt --measures translate")
    assert exit_status(peers.main) == 2
    assert "add `train` to --measures" in capsys.readouterr().err and not (tmp_path / "kept").exists()
