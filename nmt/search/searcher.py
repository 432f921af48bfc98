"""Answers tasks natively if the engine has their options, and else with PyTorch, loaded only then."""

import logging
import math
import threading
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from nmt.search.hypotheses import Hypothesis, SearchTask
from nmt.search.options import SearchOptions
from nmt.text.subwords import Subwords
from nmt.text.words import NEXT_BYTE, WORD_CHARACTER

if TYPE_CHECKING:
    from torch import Tensor

    from nmt.search.stepped import SteppedSearch

log = logging.getLogger(__name__)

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


class NativeEngine(Protocol):
    def uncovered(self, options: SearchOptions) -> str | None: ...

    def search(self, tasks: Sequence[SearchTask], options: SearchOptions) -> Found: ...

    def attention(
        self, tasks: Sequence[SearchTask], hypotheses: Sequence[Hypothesis]
    ) -> list[np.ndarray]: ...

    def load_weights(self, weights: Mapping[str, np.ndarray]) -> None: ...


class Searcher:
    def __init__(
        self, budget: Budget, native: NativeEngine | None, new_stepped: Callable[[], "SteppedSearch"]
    ) -> None:
        self.budget, self.native, self._new_stepped = budget, native, new_stepped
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


def margin_of(options: SearchOptions, fast: bool) -> float:
    """A caller who asks for several translations wants those that are far behind too."""
    return FAST_MARGIN if fast and options.n_best == 1 else math.inf


def inside_word(target: Subwords) -> list[bool]:
    """Whether each piece goes on with the word before: a letter or digit, or a character's next byte."""
    after_letter, ids = target.encode_text(["a"])[0], range(len(target))
    start = len(target.decode([after_letter])[0])
    texts = target.decode([[*after_letter, id] for id in ids])
    return [
        bool(WORD_CHARACTER.match(texts[id], start) or NEXT_BYTE.fullmatch(target.piece(id))) for id in ids
    ]
