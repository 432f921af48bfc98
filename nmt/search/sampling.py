"""Random translations, drawn piece by piece."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from nmt.search.hypotheses import Beams, Choice, Prediction, SearchTask, length_caps, uniform_numbers
from nmt.search.options import SearchOptions


class Sampler:
    """Draws `n_best` samples of each sentence from its own random numbers, whatever its batch."""

    def __init__(self, tasks: Sequence[SearchTask], options: SearchOptions) -> None:
        self._options = options
        self._uniform = uniform_numbers(tasks, options, length_caps(tasks, options.max_ratio).max() + 1)

    def __call__(self, prediction: Prediction, beams: Beams) -> Choice:
        log_probabilities = prediction.log_probabilities
        position, device = beams.tokens.shape[1], log_probabilities.device
        rows = np.arange(len(beams.sentences))
        if position == 0:
            rows = rows.repeat(self._options.n_best)
            log_probabilities = log_probabilities.repeat_interleave(self._options.n_best, 0)
        sentences = beams.sentences[rows]
        samples = np.arange(len(rows)) - np.searchsorted(sentences, sentences)
        uniform = torch.from_numpy(self._uniform[sentences, position, samples]).to(device)  # in (0, 1]

        cumulative = self._weights(log_probabilities).cumsum(1, dtype=torch.float64)
        tokens = torch.searchsorted(cumulative, uniform[:, None] * cumulative[:, -1:])
        tokens = tokens.clamp(max=cumulative.shape[1] - 1)  # only weights that are no numbers go past
        values = log_probabilities.gather(1, tokens)[:, 0].cpu().numpy()
        drawn = np.isfinite(values)
        return Choice(rows[drawn], tokens[:, 0].cpu().numpy()[drawn], values[drawn])

    def _weights(self, log_probabilities: Tensor) -> Tensor:
        """(R, V) chances, up to a factor: temperature first, then top-k, then top-p."""
        options, size = self._options, log_probabilities.shape[1]
        weights = (log_probabilities / options.temperature).softmax(1)
        if options.top_k is None and options.top_p == 1:
            return weights
        best, pieces = weights.topk(min(options.top_k or size, size))
        if options.top_p < 1:
            before = best.cumsum(1) - best
            best = best * (before < options.top_p * best.sum(1, keepdim=True))
        return torch.zeros_like(weights).scatter_(1, pieces, best)
