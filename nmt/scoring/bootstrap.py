"""Confidence intervals and paired significance by bootstrap resampling (Koehn 2004), as in sacreBLEU."""

import numpy as np

from nmt.scoring.metrics import Measurement

RESAMPLES = 1000
SEED = 12345  # sacreBLEU's, so that both draw the same resamples
SIGNIFICANCE_LEVEL = 0.05


def resampled_scores(measurement: Measurement) -> np.ndarray:
    """The score of each resample, (RESAMPLES,). Systems scored on one test set get the same resamples."""
    sentences = len(measurement.counts)
    random = np.random.default_rng(SEED)
    scores = np.empty(RESAMPLES)
    for index in range(RESAMPLES):
        times_drawn = np.bincount(random.choice(sentences, size=sentences), minlength=sentences)
        scores[index] = measurement.score_of(times_drawn @ measurement.counts)
    return scores


def resampled_signature(signature: str) -> str:
    references, _, rest = signature.partition("|")
    return f"{references}|bs:{RESAMPLES}|seed:{SEED}|{rest}"


def interval_radius(scores: np.ndarray) -> float:
    """Half the width of the range that holds the middle 95% of `scores`."""
    ordered, tail = np.sort(scores), len(scores) // 40
    return float(ordered[-tail - 1] - ordered[tail]) / 2


def described_p_value(p_value: float) -> str:
    return f"(p = {p_value:.3f}){'*' if p_value < SIGNIFICANCE_LEVEL else ''}"


def paired_p_value(difference: float, resampled_differences: np.ndarray) -> float:
    """How often chance alone parts two systems by at least `difference`."""
    sizes = np.abs(resampled_differences)
    # sacreBLEU counts only strictly larger ones, which makes identical systems look most significant.
    as_large = np.count_nonzero(sizes - sizes.mean() >= abs(difference))
    return (int(as_large) + 1) / (len(sizes) + 1)
