"""Scores weights on held-out text, with the same search that `nmt translate` uses."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from nmt.config.schema import Config
from nmt.model.folder import TrainedModel
from nmt.run.metrics import MetricsRow, Sample
from nmt.scoring.metrics import Scorer
from nmt.translate.translator import Translator

Pairs = Sequence[tuple[str, str]]


class Validation(NamedTuple):
    bleu: float
    loss: float  # cross-entropy a token, without smoothing
    samples: tuple[Sample, ...]


class Validator:
    def __init__(self, model: TrainedModel, config: Config, device: torch.device, scorer: Scorer) -> None:
        """`model` has a network of its own, whose weights are replaced."""
        self._translator = Translator([model], device, speed=config.speed, activity="Validating")
        self._scorer = scorer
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
        return Validation(bleu.score, loss, self._pick_samples(pairs, translations))

    def score(self, pairs: Pairs) -> float:
        sources, references = zip(*pairs, strict=True)
        translations = self._translator.translate(sources, beam=self._beam, raw=self._raw)
        return self._scorer.bleu(translations, [references]).score

    def test(self, pairs: Pairs, step: int) -> MetricsRow:
        sources, references = zip(*pairs, strict=True)
        translations = self._translator.translate(sources, raw=self._raw)
        bleu, signature = self._scorer.bleu(translations, [references])
        chrf = self._scorer.chrf(translations, [references]).score
        samples = self._pick_samples(pairs, translations)
        return MetricsRow(kind="test", step=step, bleu=bleu, chrf=chrf, signature=signature, samples=samples)

    def _pick_samples(self, pairs: Pairs, translations: Sequence[str]) -> tuple[Sample, ...]:
        """Evenly spaced, because a file's first lines are often its shortest or all from one text."""
        count = min(self._samples, len(pairs))
        rows = [index * len(pairs) // count for index in range(count)]
        return tuple(Sample(*pairs[row], translations[row]) for row in rows)
