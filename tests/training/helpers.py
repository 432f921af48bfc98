"""A corpus and a model small enough that a whole run takes a fraction of a second."""

import json
import multiprocessing
import os
import random
import signal
from dataclasses import dataclass
from pathlib import Path

import safetensors.torch
import torch

from nmt.cli.main import main
from nmt.storage.checkpoints import latest_checkpoint
from nmt.storage.metrics import MetricsRow
from nmt.storage.run_folder import RunFolder
from nmt.training.update import Updater
from nmt.training.validation import Validator
from tests.support import write_lines

RECIPE = """\
device: cpu
data: {train: [train.de, train.en], valid: [valid.de, valid.en], test: [valid.de, valid.en]}
vocab: {size: 300}
model: {width: 8, encoder_layers: 1, decoder_layers: 1, dropout: 0.2}
optimizer: {learning_rate: 0.02, warmup: 2}
training: {steps: 10, batch_tokens: 64, log_every: 2}
search: {beam: 1}
speed: {threads: 1}
"""
NUMBERS = {"eins": "one", "zwei": "two", "drei": "three", "vier": "four", "fünf": "five"}
SLOW_IMPORTS = ["nmt.training.api", "nmt.training.trainer", "torch.fx.experimental.symbolic_shapes", "pytest"]
CLOCK_FIELDS = ("time", "seconds", "tokens_per_second", "peak_memory")


def write_pairs(stem: Path, count: int, seed: int) -> list[str]:
    rng = random.Random(seed)
    rows = [rng.choices(list(NUMBERS), k=rng.randint(2, 5)) for _ in range(count)]
    source, target = stem.with_suffix(".de"), stem.with_suffix(".en")
    source.write_text("".join(" ".join(row) + "\n" for row in rows), encoding="utf-8")
    target.write_text("".join(" ".join(map(NUMBERS.get, row)) + "\n" for row in rows), encoding="utf-8")
    return [str(source), str(target)]


def write_third_language(stem: Path, count: int, seed: int = 7) -> list[str]:
    """German to French."""
    source, english = map(Path, write_pairs(stem, count, seed))
    french = dict(zip(NUMBERS.values(), ["un", "deux", "trois", "quatre", "cinq"], strict=True))
    lines = [" ".join(map(french.get, line.split())) for line in english.read_text().splitlines()]
    english.unlink()
    return [str(source), str(write_lines(stem.with_suffix(".fr"), lines))]


@dataclass(frozen=True)
class Tiny:
    folder: Path

    @classmethod
    def create(cls, folder: Path) -> "Tiny":
        folder.mkdir(exist_ok=True)
        write_pairs(folder / "train", 40, seed=1)
        write_pairs(folder / "valid", 3, seed=2)
        (folder / "tiny.yaml").write_text(RECIPE)
        return cls(folder)

    @property
    def recipe(self) -> Path:
        return self.folder / "tiny.yaml"

    @property
    def run(self) -> Path:
        return self.folder / "run"

    def command(self, *words, out: Path | None = None) -> list[str]:
        """A word such as `model.width=16` stands for its `--set`."""
        flags = [part for word in map(str, words) for part in (["--set", word] if "=" in word else [word])]
        return ["train", str(self.recipe), "--out", str(out or self.run), *flags]

    def train(self, *words, out: Path | None = None) -> int:
        return main(self.command(*words, out=out))


def after_update(monkeypatch, step: int, action) -> None:
    """Calls `action` once, when the `step`th update from now is done."""
    update, calls = Updater.update, []

    def counted(self, batches, rate):
        update(self, batches, rate)
        calls.append(rate)
        if len(calls) == step:
            action()

    monkeypatch.setattr(Updater, "update", counted)


def signal_after(monkeypatch, step: int, number: int = signal.SIGTERM) -> None:
    after_update(monkeypatch, step, lambda: os.kill(os.getpid(), number))


def script_scores(monkeypatch, *bleus, losses=None):
    scores = zip(bleus, losses or [1.0] * len(bleus), strict=True)

    def validate(self, pairs):
        bleu, loss = next(scores)
        return MetricsRow(kind="valid", step=self.step, bleu=bleu, loss=loss)

    monkeypatch.setattr(Validator, "validate", validate)


def rows(run: Path, kind: str | None = None) -> list[dict]:
    found = [json.loads(line) for line in (run / "metrics.jsonl").read_bytes().splitlines()]
    return [row for row in found if kind in (None, row["kind"])]


def steps_of(run: Path, kind: str) -> list[int]:
    return [row["step"] for row in rows(run, kind)]


def checkpoint_steps(run: Path) -> list[int]:
    return [int(path.stem.removeprefix("step-")) for path in RunFolder(run).checkpoint_files()]


def final_tensors(run: Path) -> dict[str, torch.Tensor]:
    return latest_checkpoint(RunFolder(run)).tensors()


def assert_same_run(run: Path, reference: Path) -> None:
    """The same bits in the weights, optimiser and best model, and the same rows but for the clock."""
    exactly = {"rtol": 0, "atol": 0}
    torch.testing.assert_close(final_tensors(run), final_tensors(reference), **exactly)
    best = [safetensors.torch.load_file(each / "best/model.safetensors") for each in (run, reference)]
    torch.testing.assert_close(*best, **exactly)
    logs = [
        [{name: value for name, value in row.items() if name not in CLOCK_FIELDS} for row in rows(each)]
        for each in (run, reference)
    ]
    assert logs[0] == logs[1]


def contents(folder: Path) -> dict[str, bytes | None]:
    return {
        str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None
        for path in folder.rglob("*")
    }


def start_process(target, *arguments) -> multiprocessing.Process:
    """A real process, forked from a clean one that has already imported torch."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(SLOW_IMPORTS)
    process = context.Process(target=target, args=arguments)
    process.start()
    return process


def exit_status(process: multiprocessing.Process) -> int | None:
    """None if the process hangs."""
    process.join(120)
    status = process.exitcode
    process.kill()
    return status
