"""Makes the tiny stopped runs that later versions must still load, translate with and resume.

    PYTHONPATH=A_CHECKOUT_OF_THAT_COMMIT python scripts/make_stored_fixtures.py COMMIT

A release's fixtures are never made again: a new release gets a folder of its own. A run stores absolute
paths, so these are trained in /fixture, which must not exist and is removed afterwards.
"""

import argparse
import io
import json
import runpy
import shlex
import shutil
import signal
import sys
from contextlib import chdir, redirect_stdout
from itertools import count, product
from pathlib import Path
from random import Random
from typing import Any, NamedTuple
from unittest.mock import patch

import torch

import nmt
from nmt.training.update import Updater  # no public call stops at a chosen update

FIXTURES = Path(__file__).resolve().parent.parent / "tests" / "fixtures" / "stored"
NEUTRAL = Path("/fixture")

SUBJECTS = {"Der Hund": "The dog", "Die Katze": "The cat", "Der Bär": "The bear", "Ein Kind": "A child"}
VERBS = {"sieht": "sees", "hat": "has", "sucht": "seeks", "isst": "eats"}
NUMBERS = {"zwei": "two", "drei": "three", "vier": "four", "fünf": "five"}
OBJECTS = {"Eier": "eggs", "Nüsse": "nuts", "rote Äpfel": "red apples", "Eier und Nüsse": "eggs and nuts"}
# Unlike the training text, so that the search has real choices. The first is long enough to be split.
ODD_PAIRS = [("Fünf Hunde, 3 Bären!", "Five dogs, 3 bears!"), ("Nüsse", "nuts")]

REAL_TEXT = ["Der Hund sieht zwei Eier. Die Katze hat drei Nüsse.", "DER BÄR SUCHT VIER EIER.", "2026"]

Pair = tuple[str, str]


class Run(NamedTuple):
    command: str  # it writes to `run`, in the fixture's own folder
    stop_at: int  # the command's update: inside an epoch, and between log lines and validations
    parent: bool = False  # a finished run in `parent` is trained first


# The default precision is bf16 on some processors, and so would not repeat on others.
SMALL = "--device cpu --set speed.precision=fp32 --set speed.threads=1 --set training.keep_checkpoints=1"
FILES = "--train train.de train.en --valid valid.de valid.en"
QUICK = (
    "--set model.width=12 --set model.dropout=0.02 --set optimizer.learning_rate=0.04 "
    "--set optimizer.warmup=20 --set optimizer.average=0.9 --set training.epochs=200"
)
PARENT = f"train {FILES} --steps 200 {QUICK} {SMALL} --out parent"
RUNS = {
    "no_recipe": Run(f"train {FILES} --steps 200 {QUICK} {SMALL}", stop_at=196),
    "fine_tuned": Run(
        f"train --init parent --train more.de more.en --valid valid.de valid.en --steps 24 "
        f"--set validation.every=10 {SMALL}",
        stop_at=21,
        parent=True,
    ),
    "boosted": Run("boost parent --mono-target more.en --device cpu", stop_at=407, parent=True),
}


def sentence_pairs() -> list[Pair]:
    rows = product(SUBJECTS.items(), VERBS.items(), NUMBERS.items(), OBJECTS.items())
    pairs = [(" ".join(de for de, _ in row) + ".", " ".join(en for _, en in row) + ".") for row in rows]
    Random(1).shuffle(pairs)
    return pairs


def write_inputs(pairs: list[Pair]) -> None:
    for part, chosen in {"valid": pairs[4:10], "more": pairs[10:50], "train": pairs[50:]}.items():
        for side, suffix in enumerate(("de", "en")):
            Path(f"{part}.{suffix}").write_bytes("".join(f"{pair[side]}\n" for pair in chosen).encode())


def command_line(words: list[str], status: int = 0) -> str:
    """Returns what was printed."""
    with patch.object(sys, "argv", ["nmt", *words]), redirect_stdout(io.StringIO()) as output:
        try:
            runpy.run_module("nmt", run_name="__main__")
        except SystemExit as end:
            if end.code != status:
                raise RuntimeError(f"nmt {shlex.join(words)} ended with {end.code}, not {status}") from None
    return output.getvalue()


def train_until_stopped(run: Run, command: list[str]) -> None:
    update, steps = Updater.update, count(1)

    def stopping_update(updater: Updater, batches: Any, rate: float) -> None:
        update(updater, batches, rate)
        if next(steps) == run.stop_at:
            signal.raise_signal(signal.SIGTERM)

    with patch.object(Updater, "update", stopping_update):
        command_line(command, status=128 + signal.SIGTERM)


def model_outputs(pairs: list[Pair]) -> dict[str, Any]:
    sources, references = zip(*pairs, strict=True)
    translator = nmt.Translator.load("run", device="cpu")
    return {
        "real_text": dict(zip(REAL_TEXT, translator.translate(REAL_TEXT), strict=True)),
        "translations": translator.translate(sources, raw=True),
        "n_best": [
            [{"text": entry.text, "score": entry.score} for entry in found]
            for found in translator.search(sources, n_best=3, raw=True)
        ],
        "forced": [score._asdict() for score in translator.score(sources, references)],
    }


def resumed_run(command: list[str]) -> dict[str, Any]:
    metrics = Path("run/metrics.jsonl")
    size = metrics.stat().st_size
    printed = command_line(command)
    card = json.loads(Path("run/best/model.json").read_bytes())
    return {
        "rows": [json.loads(line) for line in metrics.read_bytes()[size:].splitlines()],
        "printed": [line for line in printed.splitlines() if "BLEU" in line],
        "card": {key: card[key] for key in ("steps", "valid_bleu", "valid_loss")},
    }


def resumed_boost(command: list[str]) -> dict[str, Any]:
    command_line(command)
    return {"record": json.loads(Path("run/boost.json").read_bytes())}


def make(run: Run, folder: Path, kept: Path) -> None:
    """Trains in `folder`, copies the stopped run to `kept`, and resumes it to see where it ends."""
    pairs = sentence_pairs()
    shown = pairs[:4] + ODD_PAIRS
    command = [*shlex.split(run.command), "--out", str(folder / "run")]
    folder.mkdir()
    with chdir(folder):
        write_inputs(pairs)
        if run.parent:
            command_line(shlex.split(PARENT))
        train_until_stopped(run, command)
        shutil.copytree(folder, kept)
        expected: dict[str, Any] = {
            "version": nmt.__version__,
            "folder": str(folder),
            "command": shlex.join(["nmt", *command]),
            "stopped_at": run.stop_at,
            "tag": None,
            "sources": [source for source, _ in shown],
            "references": [reference for _, reference in shown],
            "model": model_outputs(shown),
            "inspect": command_line(["inspect", "run"]).splitlines(),
        }
        resumed = resumed_boost(command) if command[0] == "boost" else resumed_run(command)
        expected["resumed"] = resumed | {"model": model_outputs(shown)}
    (kept / "expected.json").write_bytes((json.dumps(expected, indent=2, ensure_ascii=False) + "\n").encode())


def main() -> None:
    parser = argparse.ArgumentParser(description="Makes a release's fixtures.")
    parser.add_argument("commit", help="names a new folder in tests/fixtures/stored")
    target = FIXTURES / parser.parse_args().commit
    for folder in (target, NEUTRAL):
        if folder.exists():
            parser.error(f"{folder} exists, and is never overwritten")
    torch.set_num_threads(1)
    NEUTRAL.mkdir()
    try:
        for name, run in RUNS.items():
            make(run, NEUTRAL / name, NEUTRAL / "kept" / name)
        shutil.copytree(NEUTRAL / "kept", target)
    finally:
        shutil.rmtree(NEUTRAL)


if __name__ == "__main__":
    main()
