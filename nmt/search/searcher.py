"""Answers tasks natively if the engine has their options, and else with PyTorch, loaded only then."""

import logging
import threading
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Protocol

import numpy as np

from nmt.search.batching import Budget
from nmt.search.hypotheses import Found, Hypothesis, SearchTask
from nmt.search.options import SearchOptions

if TYPE_CHECKING:
    from torch import Tensor

    from nmt.search.stepped import SteppedSearch

log = logging.getLogger(__name__)


class NativeEngine(Protocol):
    def uncovered(self, options: SearchOptions) -> str | None: ...

    def search(self, tasks: Sequence[SearchTask], options: SearchOptions) -> Found: ...

    def attention(
        self, tasks: Sequence[SearchTask], hypotheses: Sequence[Hypothesis]
    ) -> list[np.ndarray]: ...

    def load_weights(self, weights: Mapping[str, np.ndarray]) -> None: ...


class Searcher:
    def __init__(
        self,
        budget: Budget,
        native: NativeEngine | None,
        new_stepped: Callable[[], "SteppedSearch"],
        fast: bool,
    ) -> None:
        self.budget, self.native, self._new_stepped = budget, native, new_stepped
        self.fast = fast
        self._stepped = None if native else new_stepped()
        self._lock, self._reported = threading.Lock(), set[str]()

    @property
    def stepped(self) -> "SteppedSearch":
        with self._lock:
            self._stepped = self._stepped or self._new_stepped()
        return self._stepped

    def load_weights(self, weights: Mapping[str, "Tensor"]) -> None:
        loaded = self.stepped.load_weights(weights)
        if self.native:
            self.native.load_weights({name: weight.numpy().copy() for name, weight in loaded.items()})

    def answer(self, tasks: Sequence[SearchTask], options: SearchOptions) -> Found:
        found: Found = [[]] * len(tasks)
        for constrained in (False, True):
            group = [index for index, task in enumerate(tasks) if bool(task.terms) == constrained]
            answers = (
                self._engine(options).search([tasks[index] for index in group], options) if group else []
            )
            for index, hypotheses in zip(group, answers, strict=True):
                found[index] = hypotheses
        if options.attention:
            asked = [task for task, hypotheses in zip(tasks, found, strict=True) for _ in hypotheses]
            blocks = iter(self.attention(asked, list(chain.from_iterable(found))))
            return [[each._replace(attention=next(blocks)) for each in hypotheses] for hypotheses in found]
        return found

    def attention(self, tasks: Sequence[SearchTask], hypotheses: Sequence[Hypothesis]) -> list[np.ndarray]:
        """Of each hypothesis on its task's source."""
        return (self.native or self.stepped).attention(tasks, hypotheses) if tasks else []

    def _engine(self, options: SearchOptions) -> "NativeEngine | SteppedSearch":
        option = self.native.uncovered(options) if self.native else None
        if option and option not in self._reported:
            self._reported.add(option)
            log.info(f"Searching with PyTorch: the native engine does not cover --{option.replace('_', '-')}")
        return self.native if self.native and not option else self.stepped
