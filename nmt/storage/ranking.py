"""`ranking.json`: what a run fitted on its validation set, and the scores that it reached there."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Annotated

import numpy as np
from pydantic import Field

from nmt.config.schema import Section
from nmt.phrases.evidence import EVIDENCE
from nmt.phrases.table import Feature

RANKING_NAME = "ranking.json"
PHRASES_NAME = "phrases.safetensors"
MEMORY_NAME = "memory.json"
OWN_NOTES = (RANKING_NAME, PHRASES_NAME, MEMORY_NAME)  # a run folder has its own, which are private
THIS_RUN, NO_MEMORY, MODEL_FOLDER = "this run", "without its memory", "its best/ folder"  # among the scores

FEATURES = (*EVIDENCE, "network", "pieces", "from_network", "from_phrases", "behind", "unknown", "agreement")

DecoderWeights = Annotated[list[float], Field(min_length=len(Feature), max_length=len(Feature))]
RankingWeights = Annotated[list[float], Field(min_length=len(FEATURES), max_length=len(FEATURES))]


class Confidence(Section):
    """A cautious estimate of a translation's chrF over 100. Unfitted, it is its pieces' mean probability."""

    weights: list[float] = [1.0]  # of `signs_of`, and then of a ranked translation's evidence
    bias: float = 0.0
    low: float = 0.3  # below this, a line is warned of

    def of(self, signs: Sequence[float]) -> float:
        return min(max(self.bias + sum(w * sign for w, sign in zip(self.weights, signs, strict=False)), 0), 1)


class RankingChoice(Section):
    weights: RankingWeights
    confidence: Confidence


class SystemScores(Section):
    bleu: float
    chrf: float
    length: float  # in characters, over the references'


class Ranking(Section):
    steps: int = 0  # of the network that it was fitted to
    tag: str | None = None  # of the sources that the phrases translate
    decoder: DecoderWeights | None = None  # None if there are no phrases
    choice: RankingChoice | None = None  # None if the network alone is as good
    confidence: Confidence = Confidence()  # in the network's own translations
    memory: float | None = None  # the likeness from which a training pair is used; None if they did not help
    scores: dict[str, SystemScores] = {}
    lines: int = 0  # that they are of


def weights_of(by_feature: Mapping[str, float]) -> np.ndarray:
    return np.array([by_feature.get(name, 0.0) for name in FEATURES])


def signs_of(
    source: Sequence[int], written: Sequence[int], log_probabilities: Sequence[float]
) -> list[float]:
    """What the search alone tells of a translation."""
    mean = min(fmean(log_probabilities), 0)
    sureness = [math.exp(mean), mean, min(log_probabilities), fmean(map(math.exp, log_probabilities))]
    ratio = math.log((len(written) + 2) / (len(source) + 2))
    lengths = [math.log(len(source) + 1), ratio, abs(ratio)]
    # Rarer pieces have higher ids.
    rarities = [math.log(sum(ids) / max(len(ids), 1) + 1) for ids in (source, written)]
    copied = sum(map(set(source).__contains__, written)) / max(len(written), 1)
    return [*sureness, *lengths, *rarities, copied]
