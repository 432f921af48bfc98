"""Fits the weights that choose among candidates, by minimum risk (Smith and Eisner 2006)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nmt.scoring.overlap import merit

STEPS, RATE = 100, 0.2
PULL = 10.0  # towards the starting weights; divided by the number of sentences


class ScoredCandidates(NamedTuple):
    """Those of one sentence."""

    features: np.ndarray  # (candidates, F)
    counts: np.ndarray  # (candidates, 3, ORDERS)

    def best_counts(self, weights: np.ndarray) -> np.ndarray:
        return self.counts[(self.features @ weights).argmax()]


def fit_weights(sentences: Sequence[ScoredCandidates], start: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Raises the merit that is expected when each sentence's candidate is drawn by its score's softmax."""
    sizes = np.array([len(each.features) for each in sentences])
    firsts, owners = sizes.cumsum() - sizes, np.repeat(np.arange(len(sizes)), sizes)
    features = np.concatenate([each.features - each.features.mean(0) for each in sentences])
    spread = features.std(0) + 0.1 * features.std() + 1e-9
    features = (features / spread).astype(np.float32)
    counts = np.concatenate([each.counts for each in sentences], dtype=np.float32)
    shape, counts = counts.shape[1:], counts.reshape(len(counts), -1)
    nudges = np.eye(counts.shape[1]).reshape(-1, *shape)

    weights, prior = start * spread, prior * spread
    mean, square = np.zeros_like(weights), 0.0
    for step in range(STEPS):
        scores = features @ weights.astype(np.float32)
        chances = np.exp((scores - np.maximum.reduceat(scores, firsts)[owners]).clip(-30))
        chances /= np.add.reduceat(chances, firsts)[owners]
        expected = (chances @ counts).reshape(shape).astype(np.float64)
        gains = counts @ (merit(expected + nudges) - merit(expected)).astype(np.float32)
        gains -= np.add.reduceat(chances * gains, firsts)[owners]
        gradient = (chances * gains) @ features - PULL / len(sizes) * (weights - prior)
        mean, square = 0.8 * mean + 0.2 * gradient, 0.95 * square + 0.05 * gradient**2
        weights = weights + RATE * (1 - step / STEPS) * mean / (np.sqrt(square) + 1e-12)
    return weights / spread
