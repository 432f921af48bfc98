"""Makes the tiny stopped runs that later versions must still load, translate with and resume.

    PYTHONPATH=A_CHECKOUT_OF_THAT_RELEASE python scripts/make_format_fixtures.py release2

A release's fixtures are never made again: a new release gets a folder of its own. A run stores absolute
paths, so these are trained in /fixture, which must not exist and is removed afterwards.
"""

import argparse
import io
import json
import math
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

import safetensors
import torch

import nmt
from nmt.training.update import Updater  # no public call stops at a chosen update, or spoils one

FIXTURES = Path(__file__).resolve().parent.parent / "tests" / "fixtures"
NEUTRAL = Path("/fixture")

SUBJECTS = {"Der Hund": "The dog", "Die Katze": "The cat", "Der Bär": "The bear", "Ein Kind": "A child"}
VERBS = {"sieht": "sees", "hat": "has", "sucht": "seeks", "isst": "eats"}
NUMBERS = {"zwei": "two", "drei": "three", "vier": "four", "fünf": "five"}
OBJECTS = {"Eier": "eggs", "Nüsse": "nuts", "rote Äpfel": "red apples", "Eier und Nüsse": "eggs and nuts"}
# Unlike the training text, so that the search has real choices. The first is long enough to be split.
ODD_PAIRS = [("Fünf Hunde, 3 Bären!", "Five dogs, 3 bears!"), ("Nüsse", "nuts")]

TMX_UNIT = '<tu><tuv xml:lang="de"><seg>{}</seg></tuv><tuv xml:lang="en"><seg>{}</seg></tuv></tu>\n'
LINE_BREAK = "<ph>&lt;br/></ph>"
REAL_TEXT = ["Der Hund sieht zwei Eier. Die Katze hat drei Nüsse.", "DER BÄR SUCHT VIER EIER.", "2026"]

Pair = tuple[str, str]


class Run(NamedTuple):
    arguments: str  # of `nmt train`, in the run's own folder
    stop_at: int  # inside an epoch, and between log lines and validations
    skipped: tuple[int, ...] = ()  # updates, on both sides of the last log line
    recipe: str = ""
    tag: str | None = None  # to translate with


# The default precision is bf16 on some processors, and so would not repeat on others.
SMALL = "--device cpu --set model.width=8 --set speed.precision=fp32 --set training.keep_checkpoints=1"
RELEASE_1_RUNS = {
    "gru": Run(
        "recipe.yaml",
        stop_at=86,
        skipped=(31, 64, 82),
        recipe="""\
seed: 7
device: cpu
data: {train: [train.de, train.en], valid: [valid.de, valid.en], test: test.tsv}
vocab: {size: 350, shared: false}
model: {width: 8, encoder_layers: 1, decoder_layers: 2, encoder_cell: gru, decoder_cell: gru, bridge: true,
  coverage: true, dropout: 0.05, word_dropout: 0.02}
optimizer: {name: adam, learning_rate: 0.03, warmup: 20, decay: none, average: 0.9}
training: {steps: 89, batch_tokens: 128, accumulation: 2, log_every: 10, keep_checkpoints: 1}
validation: {every: 35, samples: 2}
search: {beam: 3, length_penalty: 0.6}
speed: {precision: fp32}
""",
    ),
    # Stopped three validations after its best, so that patience ends the resumed run at the next one.
    "rnn": Run(
        "recipe.yaml",
        stop_at=62,
        skipped=(31, 58, 61),
        tag="<bt>",
        recipe="""\
device: cpu
data:
  langs: [de, en]
  train: [{files: [train.de, train.en], weight: 1.5}, {files: back.tsv, tag: <bt>}]
  holdout: 6
vocab: {size: 420, dropout: 0.02}
model: {width: 8, encoder_layers: 1, decoder_layers: 1, encoder_cell: rnn, decoder_cell: rnn,
  self_attention_layers: 1, attention: dot, tie_embeddings: false, dropout: 0, word_dropout: 0}
optimizer: {learning_rate: 0.08, warmup: 20, decay: linear, average: 0}
training: {epochs: 30, batch_tokens: 128, accumulation: 2, log_every: 10, keep_checkpoints: 1}
validation: {every: 4, metric: loss, patience: 4, samples: 1}
speed: {precision: fp32}
""",
    ),
    "cpu_recipe": Run(f"cpu --train train.de train.en --valid valid.de valid.en {SMALL}", stop_at=115),
    "no_recipe": Run(f"--train train.tsv --langs de en {SMALL}", stop_at=113),
}
RUNS = {
    "release1": RELEASE_1_RUNS,
    "release2": {
        # With made-up names, phrases, a word table and a profile, as is the default from this release on.
        "augmented": Run(
            f"cpu --train train.de train.en --valid valid.de valid.en --steps 150 {SMALL}", stop_at=146
        ),
        # Later releases read its line breaks differently, and choose settings for a recipe like this one.
        "data_recipe": Run(
            f"recipe.yaml --steps 5 --set training.batch_tokens=256 --set validation.every=2 {SMALL}",
            stop_at=3,
            recipe="data: {train: train.tmx, valid: valid.tsv}\n",
        ),
    },
}


def sentence_pairs() -> list[Pair]:
    rows = product(SUBJECTS.items(), VERBS.items(), NUMBERS.items(), OBJECTS.items())
    pairs = [(" ".join(de for de, _ in row) + ".", " ".join(en for _, en in row) + ".") for row in rows]
    Random(1).shuffle(pairs)
    return pairs


def write_inputs(run: Run, pairs: list[Pair]) -> None:
    """Only the files that the run names."""
    parts = {"test": pairs[:4], "valid": pairs[4:10], "back": pairs[10:50], "train": pairs[50:]}
    for (part, chosen), (suffix, layout) in product(
        parts.items(), {"de": "{0}\n", "en": "{1}\n", "tsv": "{0}\t{1}\n"}.items()
    ):
        if (name := f"{part}.{suffix}") in run.arguments + run.recipe:
            Path(name).write_bytes("".join(layout.format(*pair) for pair in chosen).encode())
    if "train.tmx" in run.recipe:
        units = "".join(TMX_UNIT.format(de, en.replace(" ", LINE_BREAK, 1)) for de, en in parts["back"])
        Path("train.tmx").write_bytes(f'<tmx><header srclang="de"/><body>\n{units}</body></tmx>\n'.encode())
    if run.recipe:
        Path("recipe.yaml").write_bytes(run.recipe.encode())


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

    def disturbed_update(updater: Updater, batches: Any, rate: float) -> None:
        step = next(steps)
        if step in run.skipped:
            updater._optimizer.loss.fill_(math.nan)
        update(updater, batches, rate)
        if step == run.stop_at:
            signal.raise_signal(signal.SIGTERM)

    with patch.object(Updater, "update", disturbed_update):
        command_line(command, status=128 + signal.SIGTERM)


def check_fields_differ() -> None:
    """Two equal values would hide a swap of the fields that are stored by position."""
    with safetensors.safe_open(max(Path("run/checkpoints").iterdir()), "numpy") as file:
        state = json.loads(file.metadata()["record"])["state"]
        state["totals"] = file.get_tensor("totals").tolist()
    for name, values in state.items():
        if isinstance(values, list) and len(set(values)) < len(values):
            raise RuntimeError(f"{name} has equal fields, {values}: stop at another update")


def model_outputs(pairs: list[Pair], tag: str | None) -> dict[str, Any]:
    sources, references = zip(*pairs, strict=True)
    translator = nmt.Translator.load("run", device="cpu")
    options: dict[str, Any] = {"tag": tag}
    staged = {}
    if hasattr(nmt, "MemoryMatch"):  # from release 2 on, a line goes through stages unless it is raw
        options["raw"] = True
        staged = {"real_text": dict(zip(REAL_TEXT, translator.translate(REAL_TEXT, tag=tag), strict=True))}
    return staged | {
        "translations": translator.translate(sources, **options),
        "n_best": [
            [{"text": entry.text, "score": entry.score} for entry in found]
            for found in translator.search(sources, n_best=3, **options)
        ],
        "forced": [score._asdict() for score in translator.score(sources, references, tag=tag)],
    }


def make(run: Run, folder: Path, kept: Path) -> None:
    """Trains in `folder`, copies the stopped run to `kept`, and resumes it to see where it ends."""
    pairs = sentence_pairs()
    shown = pairs[:4] + ODD_PAIRS
    command = ["train", *shlex.split(run.arguments), "--out", str(folder / "run")]
    folder.mkdir()
    with chdir(folder):
        write_inputs(run, pairs)
        train_until_stopped(run, command)
        if run.skipped:  # without one, `step` and `applied` are equal
            check_fields_differ()
        shutil.copytree(folder, kept)
        expected: dict[str, Any] = {
            "version": nmt.__version__,
            "folder": str(folder),
            "command": shlex.join(["nmt", *command]),
            "stopped_at": run.stop_at,
            "tag": run.tag,
            "sources": [source for source, _ in shown],
            "references": [reference for _, reference in shown],
            "model": model_outputs(shown, run.tag),
            "inspect": command_line(["inspect", "run"]).splitlines(),
        }
        metrics = Path("run/metrics.jsonl")
        size = metrics.stat().st_size
        printed = command_line(command)
        card = json.loads(Path("run/best/model.json").read_bytes())
        expected["resumed"] = {
            "rows": [json.loads(line) for line in metrics.read_bytes()[size:].splitlines()],
            "printed": [line for line in printed.splitlines() if "BLEU" in line],
            "card": {key: card[key] for key in ("steps", "valid_bleu", "valid_loss")},
            "model": model_outputs(shown, run.tag),
        }
    (kept / "expected.json").write_bytes((json.dumps(expected, indent=2, ensure_ascii=False) + "\n").encode())


def main() -> None:
    parser = argparse.ArgumentParser(description="Makes a release's fixtures.")
    parser.add_argument("release", choices=RUNS, help="a new folder in tests/fixtures")
    target = FIXTURES / parser.parse_args().release
    for folder in (target, NEUTRAL):
        if folder.exists():
            parser.error(f"{folder} exists, and is never overwritten")
    torch.set_num_threads(1)
    NEUTRAL.mkdir()
    try:
        for name, run in RUNS[target.name].items():
            make(run, NEUTRAL / name, NEUTRAL / "kept" / name)
        shutil.copytree(NEUTRAL / "kept", target)
    finally:
        shutil.rmtree(NEUTRAL)


if __name__ == "__main__":
    main()
