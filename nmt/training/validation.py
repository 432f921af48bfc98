"""Scores weights on held-out text, with the same search that `nmt translate` uses."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from nmt.config.schema import Config
from nmt.scoring.metrics import Scorer
from nmt.storage.metrics import MetricsRow, Sample
from nmt.storage.model_folder import TrainedModel
from nmt.translate.translator import Translator

Pairs = Sequence[tuple[str, str]]

OTHER_SCORES = {"bleu": (), "chrf": ("chrf", "accuracy"), "accuracy": ("chrf", "accuracy", "ser")}


class Validation(NamedTuple):
    bleu: float
    loss: float  # cross-entropy a token, without smoothing
    samples: tuple[Sample, ...]
    others: Mapping[str, float] = {}  # by name, where BLEU does not choose the best model
    old_score: float | None = None  # on the validation set of the run that is fine-tuned


def described(row: MetricsRow, metric: str) -> str:
    """A row's scores for the log, beginning with the one that suits the text."""
    if metric == "accuracy":
        return f"accuracy {row.accuracy:.2f}, SER {row.ser:.2f}"
    if metric == "chrf":
        return f"chrF {row.chrf:.2f}"
    return f"BLEU {row.bleu:.2f}" + (f", chrF {row.chrf:.2f} ({row.signature})" if row.signature else "")


class Validator:
    def __init__(self, model: TrainedModel, config: Config, device: torch.device, scorer: Scorer) -> None:
        """It works on a copy of the network, whose weights it replaces."""
        model = replace(model, network=deepcopy(model.network))
        self._translator = Translator([model], device, speed=config.speed, activity="Validating")
        self._scorer, self._metric = scorer, config.validation.score_name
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
        translations = self._translator.translate(sources, beam=self._beam, raw=self._raw)
        bleu = self._scorer.bleu(translations, [references])
        others = self._scores(self._others, translations, references)
        return Validation(bleu.score, loss, self._pick_samples(pairs, translations), others)

    def score(self, pairs: Pairs) -> float:
        sources, references = zip(*pairs, strict=True)
        translations = self._translator.translate(sources, beam=self._beam, raw=self._raw)
        return self._scores([self._metric], translations, references)[self._metric]

    def test(self, pairs: Pairs, step: int, translator: Translator | None) -> MetricsRow:
        """With the weights that are loaded, unless the run has a translator of its own."""
        sources, references = zip(*pairs, strict=True)
        translations = (translator or self._translator).translate(sources, raw=self._raw)
        bleu, signature = self._scorer.bleu(translations, [references])
        others = self._scores(self._others or ["chrf"], translations, references)
        samples = self._pick_samples(pairs, translations)
        row = MetricsRow(kind="test", step=step, bleu=bleu, signature=signature, samples=samples)
        return row.model_copy(update=others)

    def _scores(
        self, names: Sequence[str], translations: Sequence[str], references: Sequence[str]
    ) -> dict[str, float]:
        return {
            name: self._scorer.measure(name, translations, [references]).corpus_score().score
            for name in names
        }

    def _pick_samples(self, pairs: Pairs, translations: Sequence[str]) -> tuple[Sample, ...]:
        """Evenly spaced, because a file's first lines are often its shortest or all from one text."""
        count = min(self._samples, len(pairs))
        rows = [index * len(pairs) // count for index in range(count)]
        return tuple(Sample(*pairs[row], translations[row]) for row in rows)
