"""Answers tasks natively if the engine has their options, and else with PyTorch, loaded only then."""

import logging
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

import numpy as np

from nmt.search.batching import Budget, alike, in_groups
from nmt.search.hypotheses import Forced, Found, Hypothesis, SearchTask
from nmt.search.options import SearchOptions
from nmt.text.repetition import TargetHabits, has_repeats
from nmt.text.subwords import Subwords
from nmt.text.words import inside_word

if TYPE_CHECKING:
    from torch import Tensor

    from nmt.search.stepped import SteppedSearch

log = logging.getLogger(__name__)


class NativeEngine(Protocol):
    honoured: set[str]  # the options that it has code for

    def search(self, tasks: Sequence[SearchTask], options: SearchOptions) -> Found: ...

    def attention(
        self, tasks: Sequence[SearchTask], hypotheses: Sequence[Hypothesis]
    ) -> list[np.ndarray]: ...

    def force(self, tasks: Sequence[SearchTask], targets: Sequence[Sequence[list[int]]]) -> Forced: ...

    def load_weights(self, weights: Mapping[str, np.ndarray]) -> None: ...


class Searcher:
    def __init__(
        self,
        budget: Budget,
        native: NativeEngine | None,
        new_stepped: Callable[[], "SteppedSearch"] | None,
        new_exact: Callable[[], "Searcher"] | None,
        target: Subwords,
        habits: TargetHabits,
    ) -> None:
        """Only a search in the fast mode has `new_exact`."""
        self.budget, self.native, self._new_stepped = budget, native, new_stepped
        self._new_exact, self.fast, self._target, self.habits = new_exact, bool(new_exact), target, habits
        self._stepped = new_stepped() if new_stepped and not native else None
        self._lock, self._reported = threading.Lock(), set[str]()

    @property
    def stepped(self) -> "SteppedSearch":
        assert self._new_stepped, "an export has no PyTorch"
        with self._lock:
            self._stepped = self._stepped or self._new_stepped()
        return self._stepped

    def exact(self) -> "Searcher":
        return self._new_exact() if self._new_exact else self

    def with_habits(self, habits: TargetHabits) -> "Searcher":
        """For another target language of the same network."""
        stepped = (lambda: self.stepped) if self._new_stepped else None
        return Searcher(self.budget, self.native, stepped, self._new_exact, self._target, habits)

    def load_weights(self, weights: Mapping[str, "Tensor"]) -> None:
        loaded = self.stepped.load_weights(weights)
        if self.native:
            self.native.load_weights({name: weight.numpy().copy() for name, weight in loaded.items()})

    def answer(self, tasks: Sequence[SearchTask], options: SearchOptions) -> Found:
        """Few translations loop or stop halfway, so only those are searched again, under their limits.

        The first search can then take the fastest path there is. Samples are the model's own, and stay.
        """
        found = self.search(tasks, options)
        if options.sample:
            return found
        again = [at for at, task in enumerate(tasks) if any(self._is_wrong(task, each) for each in found[at])]
        limited = [tasks[at]._replace(limits=self.habits.limits_for(tasks[at].source)) for at in again]
        for at, hypotheses in zip(again, self.search(limited, options), strict=True):
            found[at] = hypotheses
        return found

    def _is_wrong(self, task: SearchTask, hypothesis: Hypothesis) -> bool:
        return len(hypothesis.tokens) < self.habits.shortest_for(task.source) or self.loops(task, hypothesis)

    def loops(self, task: SearchTask, hypothesis: Hypothesis) -> bool:
        if not has_repeats(hypothesis.tokens):
            return False
        limits = self.habits.limits_for(task.source)._replace(shortest=0)
        return limits.are_broken(hypothesis.tokens, self._inside_word, task.term_pieces)

    @cached_property
    def _inside_word(self) -> list[bool]:
        return inside_word(self._target)

    def search(self, tasks: Sequence[SearchTask], options: SearchOptions) -> Found:
        """Once, under no limits but the tasks' own."""
        groups = alike([bool(task.terms) for task in tasks])
        return in_groups(lambda group: self._engine(options).search(group, options), groups, tasks)

    def force(self, tasks: Sequence[SearchTask], targets: Sequence[Sequence[list[int]]]) -> Forced:
        return (self.native or self.stepped).force(tasks, targets) if tasks else []

    def attention(self, tasks: Sequence[SearchTask], hypotheses: Sequence[Hypothesis]) -> list[np.ndarray]:
        """Of each hypothesis on its task's source."""
        return (self.native or self.stepped).attention(tasks, hypotheses) if tasks else []

    def _engine(self, options: SearchOptions) -> "NativeEngine | SteppedSearch":
        option = options.beyond(self.native.honoured) if self.native else None
        if option and option not in self._reported:
            self._reported.add(option)
            log.info(f"Searching with PyTorch: the native engine does not cover --{option.replace('_', '-')}")
        return self.native if self.native and not option else self.stepped
