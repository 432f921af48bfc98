"""Answers tasks in batches, each on the fastest path that has the options asked for."""

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nmt.devices import current
from nmt.search.batching import batches
from nmt.search.beam import Chooser, Likeliest, search
from nmt.search.constraints import TermPlacer
from nmt.search.hypotheses import Hypothesis, SearchTask
from nmt.search.options import SearchOptions
from nmt.search.sampling import Sampler
from nmt.search.steppers import EnsembleStepper, FusedSearch, Stepper, replay_attention
from nmt.text.subwords import Subwords
from nmt.text.words import NEXT_BYTE, WORD_CHARACTER

FAST_MARGIN = 1.5  # the fast mode drops a hypothesis this far, in log-probability, behind the best

Found = list[list[Hypothesis]]  # an n-best list for each task


class Budget(NamedTuple):
    """How much is done at once."""

    lines: int  # read and sorted together
    rows: int  # hypotheses in a batch
    slots: int  # rows times source length
    logits: int  # rows times vocabulary


BUDGETS = {
    "cpu": Budget(lines=1024, rows=320, slots=1 << 14, logits=1 << 24),
    "cuda": Budget(lines=4096, rows=2560, slots=1 << 16, logits=1 << 25),
}


class Searcher:
    def __init__(
        self,
        steppers: Sequence[Stepper],
        fused: FusedSearch | None,
        target: Subwords,
        device: torch.device,
        fast: bool,
    ) -> None:
        """Several steppers are an ensemble."""
        self.budget = BUDGETS[device.type]
        self._fused, self._target, self._device = fused, target, device
        self._stepper = steppers[0] if len(steppers) == 1 else EnsembleStepper(steppers)
        self._lock = threading.Lock()  # steppers and graphs hold one batch's state
        self._margin = FAST_MARGIN if fast else math.inf

    @contextmanager
    def on_device(self) -> Iterator[None]:
        with self._lock, current(self._device), torch.no_grad():
            yield

    def answer(self, tasks: Sequence[SearchTask], options: SearchOptions) -> Found:
        found: Found = [[]] * len(tasks)
        with self.on_device():
            for constrained in (False, True):
                group = [index for index, task in enumerate(tasks) if bool(task.terms) == constrained]
                answers = self._search([tasks[index] for index in group], options) if group else []
                for index, hypotheses in zip(group, answers, strict=True):
                    found[index] = hypotheses
        if options.attention:
            asked = [task for task, hypotheses in zip(tasks, found, strict=True) for _ in hypotheses]
            blocks = iter(self.attention(asked, list(chain.from_iterable(found))))
            return [[each._replace(attention=next(blocks)) for each in hypotheses] for hypotheses in found]
        return found

    def attention(self, tasks: Sequence[SearchTask], hypotheses: Sequence[Hypothesis]) -> list[np.ndarray]:
        """Of each hypothesis on its task's source."""
        blocks: dict[int, np.ndarray] = {}
        with self.on_device():
            for batch in self._batches(tasks, 1):
                sources, targets = [tasks[at].source for at in batch], [hypotheses[at].tokens for at in batch]
                blocks.update(zip(batch, replay_attention(self._stepper, sources, targets), strict=True))
        return [blocks[at] for at in range(len(tasks))]

    def _search(self, tasks: list[SearchTask], options: SearchOptions) -> Found:
        """Either all of the tasks have terms, or none has."""
        if self._fused and self._fused.offers(tasks, options):
            return self._fused.search(tasks, options)
        found: Found = [[]] * len(tasks)
        rows = options.n_best if options.sample else options.beam
        banks = 1 + 2 * max(len(task.terms) for task in tasks)
        for batch in self._batches(tasks, rows * banks):
            asked = [tasks[index] for index in batch]
            answers = search(self._stepper, asked, options, self._chooser(asked, options))
            for index, hypotheses in zip(batch, answers, strict=True):
                found[index] = hypotheses
        return found

    def _chooser(self, tasks: list[SearchTask], options: SearchOptions) -> Chooser:
        if tasks[0].terms:
            return TermPlacer(tasks, options, self._inside_word)
        if options.sample:
            return Sampler(tasks, options)
        return Likeliest(len(tasks), options.beam, self._margin if options.n_best == 1 else math.inf)

    def _batches(self, tasks: Sequence[SearchTask], rows_each: int) -> Iterator[list[int]]:
        rows = min(self.budget.rows, self.budget.logits // len(self._target))
        lengths = [len(task.source) + 1 for task in tasks]
        return batches(lengths, rows // rows_each, self.budget.slots // rows_each)

    @cached_property
    def _inside_word(self) -> Tensor:
        """(V,) the pieces that go on with the word before: a letter or digit, or a character's next byte."""
        after_letter, ids = self._target.encode_text(["a"])[0], range(len(self._target))
        start = len(self._target.decode([after_letter])[0])
        texts = self._target.decode([[*after_letter, id] for id in ids])
        inside = [
            WORD_CHARACTER.match(texts[id], start) or NEXT_BYTE.fullmatch(self._target.piece(id))
            for id in ids
        ]
        return torch.tensor(list(map(bool, inside)), device=self._device)
