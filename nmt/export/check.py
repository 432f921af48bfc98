"""Runs an exported folder's own files against the plain model. Any real difference is a `RunError`."""

import logging
import random
import subprocess
import sys
from collections.abc import Iterable
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from nmt.config.schema import SpeedConfig
from nmt.errors import RunError
from nmt.export.runtime import OnnxSearch
from nmt.model.network import Network
from nmt.search.steppers import NetworkStepper
from nmt.storage.model_folder import TrainedModel
from nmt.system.terminal import logging_at
from nmt.text.profile import text_pieces
from nmt.text.special import BOS, EOS
from nmt.text.subwords import WORD_START
from nmt.translate.translator import Translator

SCRIPT_NAME = "translate.py"
CPU = torch.device("cpu")

BATCHES = ((0,), (3, 1), (2, 40, 7, 1, 12, 20))  # sources' lengths; none is the traced one
STEPS = 6
LATE_POSITION = 300  # of the last step
LINES, MOST_WORDS, COMMON_PIECES = 8, 8, 1000


class Difference(NamedTuple):
    """Between two distributions, the share of probability that would have to move: from 0 to 1."""

    mean: float
    largest: float


ROUNDING = Difference(mean=1e-4, largest=2e-3)
QUANTISING = Difference(mean=0.1, largest=1.0)  # where two pieces nearly tie, a little noise moves much


def mismatch(what: str) -> RunError:
    return RunError(f"the export failed its check against the model, so nothing was written: {what}")


@torch.no_grad()
def check_graphs(graphs: Iterable[bytes], network: Network, allowed: Difference) -> Difference:
    """Steps both through batches of several shapes, choosing and repeating rows as a search does."""
    rng, stepper, moved = np.random.default_rng(0), NetworkStepper(network, CPU), []
    exported = OnnxSearch(graphs, threads=1)
    pieces = len(network.source_embedding.weight)
    for sizes in BATCHES:
        sources = [rng.integers(EOS + 1, pieces, size).tolist() for size in sizes]
        stepper.start(sources)
        exported.start(sources)
        parents, previous = np.arange(len(sources)), np.full(len(sources), BOS)
        for position in (*range(STEPS), LATE_POSITION):
            expected = stepper.step(parents, previous, position)
            log_probabilities, attention = exported.step(parents, previous, position)
            chances = expected.log_probabilities.exp().numpy()
            by_kind = (
                _moved(np.exp(log_probabilities), chances),
                _moved(attention, expected.attention.numpy()),
            )
            moved.append(np.maximum(*by_kind))
            parents = np.sort(rng.integers(len(parents), size=len(parents) + 1))
            previous = np.array([rng.choice(np.argsort(-chances[row])[:3]) for row in parents], np.int64)
    every = np.concatenate(moved)
    found = Difference(float(every.mean()), float(every.max()))
    if not (found.mean <= allowed.mean and found.largest <= allowed.largest + 1e-6):  # NaN fails too
        raise mismatch(
            f"its probabilities differ by {found.mean:.2%} on average and {found.largest:.2%} at most"
        )
    return found


def _moved(found: np.ndarray, expected: np.ndarray) -> np.ndarray:
    if found.shape != expected.shape:
        raise mismatch(f"an output has the shape {found.shape}, and not {expected.shape}")
    return np.abs(found - expected).sum(1) / 2


@torch.no_grad()
def check_script(folder: Path, model: TrainedModel) -> None:
    """The folder's own program must give the model's translations."""
    tags = cycle([f"{each.tag} " if each.tag else "" for each in model.card.directions] or [""])
    lines = [next(tags) + line for line in _sample_lines(model)]
    with logging_at(logging.ERROR):  # the lines are the check's, not the user's
        texts = Translator([model], CPU, speed=SpeedConfig(fused=False)).translate(lines)
    command = [sys.executable, "-B", str(folder / SCRIPT_NAME), "--threads", "1"]
    ran = subprocess.run(
        command, input="\n".join(lines), capture_output=True, encoding="utf-8", errors="replace"
    )
    if ran.returncode:
        raise mismatch(f"{SCRIPT_NAME} does not run: {ran.stderr.strip().rpartition(chr(10))[2][:300]}")
    others = sum(found != text for found, text in zip(ran.stdout.split("\n"), texts, strict=False))
    if others > 1:  # rounding may decide one close call
        raise mismatch(f"{SCRIPT_NAME} gives other translations for {others} of {len(lines)} lines")


def _sample_lines(model: TrainedModel) -> list[str]:
    """Of common pieces, since a model folder holds no text."""
    rng, pieces = random.Random(0), text_pieces(model.vocabulary.source)
    words = [word for piece in pieces[:COMMON_PIECES] if (word := piece.replace(WORD_START, "").strip())]
    return [" ".join(rng.choices(words or ["a"], k=1 + index % MOST_WORDS)) for index in range(LINES)]
