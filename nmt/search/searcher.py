"""Answers tasks in batches, each on the fastest path that has the options asked for."""

import logging
import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from torch import Tensor

from nmt.backends.choose import triton_obstacle
from nmt.backends.cpu.matmuls import Int8Ops, PackedOps, has_int8_matmuls
from nmt.backends.cpu.stepper import CpuStepper
from nmt.config.schema import SpeedConfig
from nmt.model.network import Network
from nmt.search.beam import Chooser, Likeliest, search
from nmt.search.constraints import TermPlacer
from nmt.search.hypotheses import Hypothesis, SearchTask
from nmt.search.options import SearchOptions
from nmt.search.sampling import Sampler
from nmt.search.steppers import EnsembleStepper, NetworkStepper, Stepper, replay_attention
from nmt.text.subwords import Subwords
from nmt.text.words import NEXT_BYTE, WORD_CHARACTER
from nmt.translate.segments import Window
from nmt.translate.windows import batches

if TYPE_CHECKING:
    from nmt.backends.triton.search import GpuSearch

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


class Searcher:
    def __init__(
        self,
        networks: Sequence[Network],
        target: Subwords,
        device: torch.device,
        speed: SpeedConfig,
        fast: bool,
    ) -> None:
        self.budget = BUDGETS[device.type]
        self._target, self._device = target, device
        self._lock = threading.Lock()  # steppers and graphs hold one batch's state
        self._margin = FAST_MARGIN if fast else math.inf
        on_cpu = device.type == "cpu" and (speed.fused or fast)
        self._cpu_steppers = [_cpu_stepper(network, fast) for network in networks if on_cpu]
        members: Sequence[Stepper] = self._cpu_steppers or [
            NetworkStepper(network, device) for network in networks
        ]
        self._stepper: Stepper = members[0] if len(members) == 1 else EnsembleStepper(members)
        self._graphed: GpuSearch | None = None
        if device.type == "cuda" and speed.fused and len(networks) == 1 and not triton_obstacle(device):
            from nmt.backends.triton import search as gpu_search

            if gpu_search.GpuSearch.suits(networks[0]):
                with self.on_device():
                    self._graphed = gpu_search.GpuSearch(networks[0], speed.graphs)

    @contextmanager
    def on_device(self) -> Iterator[None]:
        """Triton launches on the current device, whichever one its tensors are on."""
        current = torch.cuda.device(self._device) if self._device.type == "cuda" else nullcontext()
        with self._lock, current, torch.no_grad():
            yield

    def weights_changed(self) -> None:
        for stepper in self._cpu_steppers:
            stepper.weights_changed()
        if self._graphed:
            with self.on_device():
                self._graphed.weights.refresh()

    def answer(self, plan: Window, options: SearchOptions) -> Found:
        tasks = plan.tasks
        found: Found = [[]] * len(tasks)
        for index, hypothesis in plan.settled.items():
            found[index] = [hypothesis]
        waiting = [index for index in range(len(tasks)) if index not in plan.settled]
        with self.on_device():
            for constrained in (False, True):
                group = [index for index in waiting if bool(tasks[index].terms) == constrained]
                answers = self._search([tasks[index] for index in group], options) if group else []
                for index, hypotheses in zip(group, answers, strict=True):
                    found[index] = hypotheses
            return self._with_attention(plan, found) if options.attention else found

    def _search(self, tasks: list[SearchTask], options: SearchOptions) -> Found:
        """Either all of the tasks have terms, or none has."""
        if self._graphed and self._graphed.offers(options) and not tasks[0].terms:
            return self._graphed.search(tasks, options)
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

    def _batches(self, tasks: list[SearchTask], rows_each: int) -> Iterator[list[int]]:
        rows = min(self.budget.rows, self.budget.logits // len(self._target))
        lengths = [len(task.source) + 1 for task in tasks]
        return batches(lengths, rows // rows_each, self.budget.slots // rows_each)

    def _with_attention(self, plan: Window, found: Found) -> Found:
        """What was copied without the model attends evenly."""
        places = [(index, rank) for index, hypotheses in enumerate(found) for rank in range(len(hypotheses))]
        places = [place for place in places if place[0] not in plan.settled]
        for batch in self._batches([plan.tasks[index] for index, _ in places], 1):
            chosen = [places[number] for number in batch]
            sources = [plan.tasks[index].source for index, _ in chosen]
            blocks = replay_attention(self._stepper, sources, [found[i][rank].tokens for i, rank in chosen])
            for (index, rank), block in zip(chosen, blocks, strict=True):
                found[index][rank] = found[index][rank]._replace(attention=block)
        for index, hypothesis in plan.settled.items():
            shape = (len(hypothesis.tokens) + 1, len(plan.tasks[index].source) + 1)
            found[index] = [hypothesis._replace(attention=np.full(shape, 1 / shape[1], np.float32))]
        return found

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


def _cpu_stepper(network: Network, fast: bool) -> CpuStepper:
    if fast and has_int8_matmuls():
        network.use(ops := Int8Ops())  # the encoder's products too
        return CpuStepper(network, ops)
    if fast:
        log.info("int8 products need an x86 processor with AVX2, so the fast mode only narrows the beam")
    return CpuStepper(network, PackedOps())
