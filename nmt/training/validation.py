"""Scores weights on held-out text, with the same search that `nmt translate` uses."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

import torch
from torch import Tensor

from nmt.config.schema import Config, ValidationConfig
from nmt.scoring.metrics import Score, Scorer
from nmt.storage.metrics import MetricsRow, Sample
from nmt.storage.model_folder import TrainedModel
from nmt.text.directions import Direction, by_prefix, split_by_direction
from nmt.translate.translator import Translator

Pairs = Sequence[tuple[str, str]]

OTHER_SCORES = {"bleu": (), "chrf": ("chrf", "accuracy"), "accuracy": ("chrf", "accuracy", "ser")}


class Validation(NamedTuple):
    """Its scores are the means of a model's directions."""

    bleu: float
    loss: float  # cross-entropy a token, without smoothing
    samples: tuple[Sample, ...]
    others: Mapping[str, float] = {}  # by name, where BLEU does not choose the best model
    old_score: float | None = None  # on the validation set of the run that is fine-tuned
    directions: Mapping[str, float] = {}  # the score of each, if there are several


def described(row: MetricsRow, metric: str) -> str:
    """A row's scores for the log, beginning with the one that suits the text."""
    each = ", ".join(f"{name} {score:.2f}" for name, score in row.directions.items())
    each = each and f" ({each})"
    if metric == "accuracy":
        return f"accuracy {row.accuracy:.2f}{each}, SER {row.ser:.2f}"
    if metric == "chrf":
        return f"chrF {row.chrf:.2f}{each}"
    return f"BLEU {row.bleu:.2f}{each}" + (
        f", chrF {row.chrf:.2f} ({row.signature})" if row.signature else ""
    )


def scorers_of(directions: Sequence[Direction], validation: ValidationConfig) -> dict[str, Scorer]:
    """By prefix, since BLEU's tokeniser depends on the target language."""
    return {
        prefix: Scorer(each.target, validation.tokenize, validation.lowercase)
        for prefix, each in by_prefix(directions).items()
    }


class Validator:
    def __init__(self, model: TrainedModel, config: Config, device: torch.device, scorer: Scorer) -> None:
        """It works on a copy of the network, whose weights it replaces."""
        model = replace(model, network=deepcopy(model.network))
        self._translator = Translator([model], device, speed=config.speed, activity="Validating")
        self._directions, self._metric = model.card.directions, config.validation.score_name
        self._scorers = scorers_of(self._directions, config.validation) | {"": scorer}
        self._others = OTHER_SCORES[self._metric]
        self._beam = config.validation.beam or config.search.beam
        self._samples, self._raw = config.validation.samples, config.validation.raw
        self.step: int | None = None  # of the weights that are loaded

    def load_weights(self, weights: dict[str, Tensor], step: int) -> None:
        self._translator.load_weights(weights)
        self.step = step

    def validate(self, pairs: Pairs) -> Validation:
        sources, references = zip(*pairs, strict=True)
        scores = list(self._translator.score(sources, references))
        loss = -sum(score.log_probability for score in scores) / sum(score.tokens for score in scores)
        found, samples = self._measured(pairs, ["bleu", *self._others], self._translator, self._beam)
        means = {name: fmean(each[name].score for each in found.values()) for name in ("bleu", *self._others)}
        return Validation(means.pop("bleu"), loss, samples, means, directions=self._by_name(found))

    def score(self, pairs: Pairs) -> float:
        found, _ = self._measured(pairs, [self._metric], self._translator, self._beam)
        return fmean(each[self._metric].score for each in found.values())

    def test(self, pairs: Pairs, step: int, translator: Translator | None) -> MetricsRow:
        """With the weights that are loaded, unless the run has a translator of its own.

        Its scores are those of the direction that the set was given in.
        """
        names = ["bleu", *(self._others or ["chrf"])]
        found, samples = self._measured(pairs, names, translator or self._translator, None)
        first = next(iter(found.values()))
        row = MetricsRow(kind="test", step=step, signature=first["bleu"].signature, samples=samples)
        scores = {name: each.score for name, each in first.items()}
        return row.model_copy(update=scores).with_directions(self._by_name(found))

    def _measured(
        self, pairs: Pairs, names: Sequence[str], translator: Translator, beam: int | None
    ) -> tuple[dict[str, dict[str, Score]], tuple[Sample, ...]]:
        """The scores of each direction, by its prefix, and samples of them all."""
        found, samples = {}, list[Sample]()
        for prefix, own in split_by_direction(pairs, self._directions).items():
            (sources, references), scorer = zip(*own, strict=True), self._scorers[prefix]
            lines = translator.translate(sources, beam=beam, raw=self._raw)
            found[prefix] = {n: scorer.measure(n, lines, [references]).corpus_score() for n in names}
            samples += map(Sample, sources, references, lines)
        return found, self._pick_samples(samples)

    def _by_name(self, found: Mapping[str, Mapping[str, Score]]) -> dict[str, float]:
        directions = by_prefix(self._directions) if len(found) > 1 else {}
        return {str(each): found[at][self._metric].score for at, each in directions.items() if at in found}

    def _pick_samples(self, samples: Sequence[Sample]) -> tuple[Sample, ...]:
        """Evenly spaced, because a file's first lines are often its shortest or all from one text."""
        count = min(self._samples, len(samples))
        return tuple(samples[index * len(samples) // count] for index in range(count))
