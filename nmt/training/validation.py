"""Scores weights on held-out text, with the same search that `nmt translate` uses."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from statistics import fmean
from typing import Any

import torch
from torch import Tensor

from nmt.scoring.metrics import Score
from nmt.storage.metrics import MetricsRow, Sample
from nmt.storage.model_folder import TrainedModel
from nmt.text.directions import by_prefix, split_by_direction
from nmt.training.ranking import spaced
from nmt.training.run_setup import Setup
from nmt.translate.translator import Translator

Pairs = Sequence[tuple[str, str]]

OTHER_SCORES = {"bleu": (), "chrf": ("chrf", "accuracy"), "accuracy": ("chrf", "accuracy", "ser")}


def described(row: MetricsRow, metric: str) -> str:
    """A row's scores for the log, beginning with the one that suits the text."""
    each = ", ".join(f"{name} {score:.2f}" for name, score in row.directions.items())
    each = each and f" ({each})"
    if metric == "accuracy":
        return f"accuracy {row.accuracy:.2f}{each}, SER {row.ser:.2f}"
    if metric == "chrf":
        return f"chrF {row.chrf:.2f}{each}"
    of_a_test = f", chrF {row.chrf:.2f} ({row.signature})" if row.signature else ""
    return f"BLEU {row.bleu:.2f}{each}{of_a_test}"


class Validator:
    def __init__(self, model: TrainedModel, setup: Setup, device: torch.device) -> None:
        """It works on a copy of the network, whose weights it replaces."""
        config, model = setup.config, replace(model, network=deepcopy(model.network))
        self._translator = Translator([model], device, speed=config.speed, activity="Validating")
        self._directions, self._metric = model.card.directions, config.validation.score_name
        self._scorers = setup.scorers(self._directions)
        self._others = OTHER_SCORES[self._metric]
        self._beam = config.validation.beam or config.search.beam
        self._samples, self._raw = config.validation.samples, config.validation.raw
        self.step = 0  # of the weights that are loaded

    def load_weights(self, weights: dict[str, Tensor], step: int) -> None:
        self._translator.load_weights(weights)
        self.step = step

    def validate(self, pairs: Pairs) -> MetricsRow:
        """Its scores are the means of a model's directions."""
        sources, references = zip(*pairs, strict=True)
        scores = list(self._translator.score(sources, references))
        loss = -sum(score.log_probability for score in scores) / sum(score.tokens for score in scores)
        names = ["bleu", *self._others]
        found, samples = self._measured(pairs, names, self._translator, self._beam)
        means = {name: fmean(each[name].score for each in found.values()) for name in names}
        return self._row(found, kind="valid", step=self.step, loss=loss, samples=samples, **means)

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
        scores, signature = {name: each.score for name, each in first.items()}, first["bleu"].signature
        return self._row(found, kind="test", step=step, signature=signature, samples=samples, **scores)

    def _measured(
        self, pairs: Pairs, names: Sequence[str], translator: Translator, beam: int | None
    ) -> tuple[dict[str, dict[str, Score]], list[Sample]]:
        """The scores of each direction, by its prefix, and samples of them all."""
        found, samples = {}, list[Sample]()
        for prefix, own in split_by_direction(pairs, self._directions).items():
            (sources, references), scorer = zip(*own, strict=True), self._scorers[prefix]
            lines = translator.translate(sources, beam=beam, raw=self._raw)
            found[prefix] = {n: scorer.measure(n, lines, [references]).corpus_score() for n in names}
            samples += map(Sample, sources, references, lines)
        return found, spaced(samples, self._samples)

    def _row(self, found: Mapping[str, Mapping[str, Score]], **fields: Any) -> MetricsRow:
        """With the score of each direction, if there are several."""
        if len(found) > 1:
            scored = ((str(each), at) for at, each in by_prefix(self._directions).items() if at in found)
            fields["directions"] = {name: found[at][self._metric].score for name, at in scored}
        return MetricsRow(**fields)
