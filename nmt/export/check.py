"""Runs an exported folder's own files against the plain model. Any real difference is a `RunError`."""

import random
import runpy
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from nmt.config.schema import SpeedConfig
from nmt.data.batches import pad
from nmt.errors import RunError
from nmt.model.network import Network
from nmt.search.steppers import NetworkStepper
from nmt.storage.model_folder import TrainedModel
from nmt.text.profile import text_pieces
from nmt.text.special import BOS, EOS
from nmt.text.subwords import WORD_START
from nmt.translate.limits import LongLines
from nmt.translate.translator import Translator, languages_of, stages_of

SCRIPT_NAME = "translate.py"
CPU = torch.device("cpu")

BATCHES = ((0,), (3, 1), (2, 40, 7, 1, 12, 20))  # sources' lengths; none is the traced one
STEPS = 6
LATE_POSITION = 300  # of the last step
LINES, MOST_WORDS, COMMON_PIECES = 8, 8, 1000
ODD_LINES = ("", " \t", "a\tb", f" a{WORD_START}b \u2028 \N{SNOWMAN}\N{CJK UNIFIED IDEOGRAPH-732B} ")


class Difference(NamedTuple):
    """Between two distributions, the share of probability that would have to move: from 0 to 1."""

    mean: float
    largest: float


ROUNDING = Difference(mean=1e-4, largest=2e-3)
QUANTISING = Difference(mean=0.1, largest=1.0)  # where two pieces nearly tie, a little noise moves much


def open_export(folder: Path) -> Any:
    """The translator of the folder's own script. Importing that would leave a `__pycache__`."""
    return runpy.run_path(str(folder / SCRIPT_NAME))["OnnxTranslator"](folder, threads=1)


def mismatch(what: str) -> RunError:
    return RunError(f"the export failed its check against the model, so nothing was written: {what}")


@torch.no_grad()
def check_graphs(exported: Any, network: Network, allowed: Difference) -> Difference:
    """Steps both through batches of several shapes, choosing and repeating rows as a search does."""
    rng, stepper, moved = np.random.default_rng(0), NetworkStepper(network, CPU), []
    pieces = len(network.source_embedding.weight)
    for sizes in BATCHES:
        sources = [rng.integers(EOS + 1, pieces, size).tolist() for size in sizes]
        stepper.start(sources)
        keys, values, lengths, state = exported.encoder.run(None, {"source": pad(sources).T.astype(np.int64)})
        sentences = parents = np.arange(len(sources), dtype=np.int64)
        previous = np.full_like(sentences, BOS)
        for position in (*range(STEPS), LATE_POSITION):
            expected = stepper.step(parents, previous, position)
            sentences = sentences[parents]
            inputs = {"previous": previous, "position": np.array(position, np.int64), "state": state[parents]}
            inputs |= {"sentences": sentences, "keys": keys, "values": values, "lengths": lengths}
            log_probabilities, attention, state = exported.decoder.run(None, inputs)
            chances = expected.log_probabilities.exp().numpy()
            by_kind = (
                _moved(np.exp(log_probabilities), chances),
                _moved(attention, expected.attention.numpy()),
            )
            moved.append(np.maximum(*by_kind))
            parents = np.sort(rng.integers(len(sentences), size=len(sentences) + 1))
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


class QuietLongLines(LongLines):
    def warn(self, number: int, pieces: int, parts: int) -> None:
        """The lines are the check's, not the user's."""


@torch.no_grad()
def check_script(exported: Any, model: TrainedModel) -> None:
    """It must give the model the ids that `--raw` does, and find the same translations."""
    translator = Translator([model], CPU, speed=SpeedConfig(fused=False))
    languages, lines = languages_of(translator), _sample_lines(model)
    tags, longest = languages.tags, languages.long_lines.longest
    languages.long_lines = QuietLongLines(longest)

    too_long = ". ".join(line.capitalize() for line in lines) + " " + " ".join(lines) * (1 + longest // LINES)
    unusual = [*ODD_LINES, too_long, *(f"{tag} {lines[0]}" for tag in tags), *tags]
    for tag in (None, *tags):
        if [exported.parts(line, tag) for line in unusual] != raw_parts(translator, unusual, tag):
            raise mismatch(f"{SCRIPT_NAME} turns text into other ids")

    texts = translator.translate(lines, raw=True, only="network")
    others = sum(found != text for found, text in zip(exported.translate(lines), texts, strict=True))
    if others > 1:  # rounding may decide one close call
        raise mismatch(f"{SCRIPT_NAME} gives other translations for {others} of {len(lines)} lines")


def raw_parts(translator: Translator, lines: Sequence[str], tag: str | None) -> list[list[tuple[int, ...]]]:
    """The ids that `--raw` gives the model for each part of each line."""
    langs = languages_of(translator).model.card.langs
    prepared = stages_of(translator, langs, {"raw": True, "tag": tag}, texts_only=True).prepare(lines, 1)
    return [[tuple(job.task.source) for job in jobs if job] for _, jobs in prepared]


def _sample_lines(model: TrainedModel) -> list[str]:
    """Of common pieces, since a model folder holds no text."""
    rng, pieces = random.Random(0), text_pieces(model.vocabulary.source)
    words = [word for piece in pieces[:COMMON_PIECES] if (word := piece.replace(WORD_START, "").strip())]
    return [" ".join(rng.choices(words or ["a"], k=1 + index % MOST_WORDS)) for index in range(LINES)]
