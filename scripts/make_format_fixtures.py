"""Makes the tiny stopped run that later versions must still load, translate with and resume.

    python scripts/make_format_fixtures.py

A released format's fixtures are never made again: a new format gets a folder of its own.
"""

import json
import os
import shutil
import signal
import tempfile
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any
from unittest.mock import patch

import nmt
from nmt.errors import Stopped
from nmt.model.card import FORMAT_VERSION
from nmt.training import checkpoints
from nmt.training.update import Updater

FOLDER = Path(__file__).parent.parent / "tests" / "fixtures" / f"format{FORMAT_VERSION}"
STOP_AT = 300
NUMBERS = {"eins": "one", "zwei": "two", "drei": "three", "vier": "four"}
RECIPE = f"""\
description: Translates generated rows of three German numbers.
device: cpu
data: {{train: train.tsv, valid: valid.tsv, langs: [de, en]}}
vocab: {{size: 320}}
model: {{width: 8, encoder_layers: 1, decoder_layers: 1, dropout: 0, word_dropout: 0}}
optimizer: {{learning_rate: 0.03, warmup: 20, weight_decay: 0}}
training: {{steps: {STOP_AT + 4}, batch_tokens: 128, log_every: {STOP_AT // 2}, keep_checkpoints: 1}}
validation: {{every: {STOP_AT - 1}, samples: 0}}
speed: {{threads: 1, precision: fp32}}
"""


def write_inputs(folder: Path) -> list[tuple[str, str]]:
    """Returns the validation pairs."""
    pairs = [(" ".join(row), " ".join(NUMBERS[word] for word in row)) for row in product(NUMBERS, repeat=3)]
    valid = pairs[7::20]
    for name, chosen in (("train", [pair for pair in pairs if pair not in valid]), ("valid", valid)):
        (folder / f"{name}.tsv").write_text("".join(f"{source}\t{target}\n" for source, target in chosen))
    (folder / "recipe.yaml").write_text(RECIPE)
    return valid


def train_until_stopped(folder: Path) -> None:
    update = Updater.update

    def update_then_signal(updater: Updater, batches: Any, rate: float) -> None:
        update(updater, batches, rate)
        if batches[-1].position.batches == STOP_AT:
            os.kill(os.getpid(), signal.SIGTERM)

    with patch.object(Updater, "update", update_then_signal), suppress(Stopped):
        nmt.train(folder / "recipe.yaml", out=folder / "run")


def drop_scratch_paths(folder: Path) -> None:
    checkpoint = checkpoints.latest_checkpoint(folder / "run" / "checkpoints")
    assert checkpoint is not None
    text = checkpoint.record.model_dump_json().replace(str(folder), "/fixture")
    record = checkpoints.Record.model_validate_json(text)
    snapshot = checkpoints.serialize(record, checkpoint.tensors(), checkpoint.vocabulary())
    checkpoints.write_checkpoint(checkpoint.path.parent, STOP_AT, snapshot, keep=1)


def expectations(run: Path, valid: list[tuple[str, str]]) -> dict[str, Any]:
    sources, targets = zip(*valid, strict=True)
    translator = nmt.Translator.load(run, device="cpu")
    return {
        "sources": sources,
        "references": targets,
        "translations": translator.translate(sources),
        "log_probabilities": [score.log_probability for score in translator.score(sources, targets)],
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        valid = write_inputs(folder)
        train_until_stopped(folder)
        drop_scratch_paths(folder)
        (folder / "expected.json").write_text(
            json.dumps(expectations(folder / "run", valid), indent=2) + "\n"
        )
        shutil.rmtree(FOLDER, ignore_errors=True)
        rebuilt = shutil.ignore_patterns("data", "train.log", "config.yaml", ".nmt.lock")
        shutil.copytree(folder, FOLDER, ignore=rebuilt)


if __name__ == "__main__":
    main()
