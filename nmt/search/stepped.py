"""All that PyTorch does for a translator: batches of any search on any device, and forced scores."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor

from nmt.model.network import Network
from nmt.search.batching import BUDGETS, batches, in_groups
from nmt.search.beam import Chooser, Likeliest, search
from nmt.search.constraints import TermPlacer
from nmt.search.forcing import piece_scores, score_pairs
from nmt.search.hypotheses import Forced, Found, Hypothesis, PairScore, SearchTask, Stepper
from nmt.search.options import SearchOptions, margin_of
from nmt.search.sampling import Sampler
from nmt.search.steppers import EnsembleStepper, FusedSearch, replay_attention
from nmt.system.devices import current, slots_that_fit
from nmt.text.subwords import Subwords
from nmt.text.words import inside_word


class SteppedSearch:
    def __init__(
        self,
        networks: Sequence[Network],
        steppers: Sequence[Stepper],
        fused: FusedSearch | None,
        target: Subwords,
        fast: bool,
    ) -> None:
        """Several networks are an ensemble."""
        self._networks, self._device = networks, networks[0].output_table.device
        self._fused, self._target, self._fast = fused, target, fast
        self._budget = BUDGETS[self._device.type]
        self._slots = slots_that_fit(self._budget.slots, networks[0].config.width, self._device)
        self._stepper = steppers[0] if len(steppers) == 1 else EnsembleStepper(steppers)
        self._lock = threading.Lock()  # steppers and graphs hold one batch's state

    @contextmanager
    def _on_device(self) -> Iterator[None]:
        with self._lock, current(self._device), torch.no_grad():
            yield

    def load_weights(self, weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Returns them as the one network now holds them."""
        (network,) = self._networks
        with self._on_device():
            network.load_weights(weights)
        return network.weights()

    def score(self, pairs: Sequence[tuple[list[int], list[int]]], first_line: int) -> list[PairScore]:
        with self._on_device():
            return score_pairs(self._networks, pairs, first_line)

    def force(self, tasks: Sequence[SearchTask], targets: Sequence[Sequence[list[int]]]) -> Forced:
        pairs = [(task.source, target) for task, own in zip(tasks, targets, strict=True) for target in own]
        with self._on_device():
            values = iter(piece_scores(self._networks, pairs))
        return [[next(values) for _ in own] for own in targets]

    def search(self, tasks: Sequence[SearchTask], options: SearchOptions) -> Found:
        """Either all of the tasks have terms, or none has."""
        with self._on_device():
            if self._fused and self._fused.offers(tasks, options):
                return self._fused.search(tasks, options)
            rows = options.n_best if options.sample else options.beam
            banks = 1 + 2 * max(len(task.terms) for task in tasks)
            return in_groups(partial(self._search, options), self._batches(tasks, rows * banks), tasks)

    def attention(self, tasks: Sequence[SearchTask], hypotheses: Sequence[Hypothesis]) -> list[np.ndarray]:
        """Of each hypothesis on its task's source."""
        sources, targets = [task.source for task in tasks], [each.tokens for each in hypotheses]
        replay = partial(replay_attention, self._stepper)
        with self._on_device():
            return in_groups(replay, self._batches(tasks, 1), sources, targets)

    def _search(self, options: SearchOptions, batch: list[SearchTask]) -> Found:
        inside = self._inside_word if any(task.limits.stutter for task in batch) else ()
        return search(self._stepper, batch, options, self._chooser(batch, options), inside)

    def _chooser(self, tasks: list[SearchTask], options: SearchOptions) -> Chooser:
        margin = margin_of(options, self._fast)
        if tasks[0].terms:
            return TermPlacer(tasks, options, torch.tensor(self._inside_word, device=self._device), margin)
        if options.sample:
            return Sampler(tasks, options)
        return Likeliest(len(tasks), options.beam, margin)

    def _batches(self, tasks: Sequence[SearchTask], rows_each: int) -> Iterator[list[int]]:
        rows = min(self._budget.rows, self._budget.logits // len(self._target))
        lengths = [len(task.source) + 1 for task in tasks]
        return batches(lengths, rows // rows_each, self._slots // rows_each)

    @cached_property
    def _inside_word(self) -> list[bool]:
        return inside_word(self._target)
