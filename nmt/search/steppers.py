"""What the search asks of a model: the next piece's distribution for each live hypothesis."""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from nmt.data.batches import pad
from nmt.model.network import Network
from nmt.search.hypotheses import Hypothesis, Prediction, SearchTask, Stepper
from nmt.search.options import SearchOptions
from nmt.text.special import BOS


class FusedSearch(Protocol):
    """A whole beam search in one piece, for the options that it offers."""

    def offers(self, tasks: Sequence[SearchTask], options: SearchOptions) -> bool: ...

    def search(self, tasks: Sequence[SearchTask], options: SearchOptions) -> list[list[Hypothesis]]: ...


class NetworkStepper:
    """Steps a network as it is written, on any device."""

    def __init__(self, network: Network, device: torch.device) -> None:
        self._network = network
        self._device = device

    def start(self, sources: Sequence[Sequence[int]]) -> None:
        self._memory = self._network.encode(torch.from_numpy(pad(sources)).to(self._device))
        self._state = self._network.decoder.start(self._memory)
        self._sentences = np.arange(len(sources))
        self._row_memory = self._memory

    def step(self, parents: np.ndarray, previous: np.ndarray, position: int) -> Prediction:
        sentences = self._sentences[parents]
        if not np.array_equal(sentences, self._sentences):
            self._sentences = sentences
            self._row_memory = self._memory.select(self._tensor(_sharing(sentences)))
        state = self._state.select(self._tensor(parents))
        output, self._state, attention = self._network.step(
            self._tensor(previous), position, state, self._row_memory
        )
        return Prediction(self._network.logits(output).log_softmax(-1, dtype=torch.float32), attention)

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(self._device)


def _sharing(sentences: np.ndarray) -> np.ndarray:
    """The sentence of each group of rows, for the largest groups of one size that mix no sentences."""
    _, counts = np.unique(sentences, return_counts=True)
    return sentences[:: np.gcd.reduce(counts)].copy()


class EnsembleStepper:
    """Averages the probabilities, and the attention, of several models with one vocabulary."""

    def __init__(self, members: Sequence[Stepper]) -> None:
        self._members = members

    def start(self, sources: Sequence[Sequence[int]]) -> None:
        for member in self._members:
            member.start(sources)

    def step(self, parents: np.ndarray, previous: np.ndarray, position: int) -> Prediction:
        predictions = [member.step(parents, previous, position) for member in self._members]
        return Prediction(
            log_mean([prediction.log_probabilities for prediction in predictions]),
            torch.stack([prediction.attention for prediction in predictions]).mean(0),
        )


def log_mean(log_probabilities: list[Tensor]) -> Tensor:
    return torch.stack(log_probabilities).logsumexp(0) - math.log(len(log_probabilities))


def replay_attention(
    stepper: Stepper, sources: Sequence[Sequence[int]], targets: Sequence[Sequence[int]]
) -> list[np.ndarray]:
    """The (T, S) attention of each pair, end marks included. Cheaper than keeping every beam's."""
    stepper.start(sources)
    found = [np.zeros((len(t) + 1, len(s) + 1), np.float32) for s, t in zip(sources, targets, strict=True)]
    inputs, lengths = pad([[BOS, *target] for target in targets]), np.array([len(t) for t in targets])
    pairs = np.arange(len(sources))
    for position in range(lengths.max() + 1):
        parents = np.flatnonzero(lengths[pairs] >= position)
        pairs = pairs[parents]
        attention = stepper.step(parents, inputs[position, pairs], position).attention.float().cpu().numpy()
        for pair, row in zip(pairs, attention, strict=True):
            found[pair][position] = row[: found[pair].shape[1]]
    return found
