"""Trains and times one peer, in a process of its own.

The peer's source is unchanged. It runs its own training loop, with one call added before each update.
"""

import resource
import sys
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import torch

from nmt.scoring.metrics import Scorer
from side_by_side.corpus import PeerSubwords, read_split
from side_by_side.plan import TARGET, Plan
from side_by_side.results import Progress, Training, Validation, record, steady_speed
from side_by_side.translation import LoadedModel, time_translation

RECORD_EVERY = 50  # updates


class Finished(BaseException):
    """Leaves the peer's training loop, past its `except Exception`."""


class Peer:
    """Wraps a module with `train(plan, before_update)`, `save(trainer, path)` and `load(plan, path)`."""

    def __init__(self, plan: Plan, name: str) -> None:
        self.plan, self.name = plan, name
        self.module = import_module(f"side_by_side.{name}_peer")

    def load(self, path: Path) -> LoadedModel:
        subwords = PeerSubwords(self.plan)
        translate_pieces, parameters = self.module.load(self.plan, path)
        return LoadedModel(lambda lines: subwords.join(translate_pieces(subwords.split(lines))), parameters)


class Stopwatch:
    """Counts a peer's updates, validates it with the clock stopped, and ends its run."""

    def __init__(self, peer: Peer, launched: float) -> None:
        self.peer, self.plan, self.launched = peer, peer.plan, launched
        self.history: list[Progress] = []
        self.validations: list[Validation] = []
        self.seconds_to_first_update = self.resumed = 0.0
        self.tokens_in_flight = self.peak_memory = 0

    def before_update(self, trainer: Any, tokens: int) -> None:
        """Both peers read their loss back on every update, so the clock needs no wait for the device."""
        if self.history:
            step, seconds, total = self.history[-1]
            elapsed = time.perf_counter() - self.resumed
            self.history.append(Progress(step + 1, seconds + elapsed, total + self.tokens_in_flight))
            self._after_update(trainer)
        else:
            self.seconds_to_first_update = time.time() - self.launched
            self.history.append(Progress(0, 0.0, 0))
        self.tokens_in_flight, self.resumed = tokens, time.perf_counter()

    def _after_update(self, trainer: Any) -> None:
        plan, now = self.plan, self.history[-1]
        finished = now.step >= plan.steps or now.seconds >= plan.max_time
        validates = "bleu" in plan.measures and (finished or now.step % plan.validate_every == 0)
        if not (finished or validates or now.step % RECORD_EVERY == 0):
            return
        if not self.validations:
            self.peak_memory = _peak_memory(plan)
        if finished or validates:
            self.peer.module.save(trainer, plan.kept_model(self.peer.name))
        if validates:
            self.validations.append(Validation(now.step, now.seconds, self._validation_bleu()))
            finished |= self.validations[-1].bleu >= plan.target_bleu
        record(plan.results, self.peer.name, self._figures(trainer.model))
        if finished:
            raise Finished

    def _validation_bleu(self) -> float:
        sources, references = read_split(self.plan, "valid")
        with torch.random.fork_rng(devices=[0] if self.plan.on_gpu else []):  # loading a model seeds torch
            outputs = self.peer.load(self.plan.kept_model(self.peer.name)).translate(sources)
        return Scorer(TARGET).bleu(outputs, [references]).score

    def _figures(self, model: torch.nn.Module) -> Training:
        last = self.history[-1]
        return Training(
            parameters=sum(weight.numel() for weight in model.parameters()),
            arithmetic="fp16" if self.plan.on_gpu else "fp32",
            steps=last.step,
            seconds=last.seconds,
            tokens_per_update=last.tokens / last.step,
            tokens_per_second=steady_speed(self.history),
            seconds_to_first_update=self.seconds_to_first_update,
            peak_memory=self.peak_memory,
            target_bleu=self.plan.target_bleu,
            validations=self.validations,
        )


def _peak_memory(plan: Plan) -> int:
    if plan.on_gpu:
        return torch.cuda.max_memory_reserved()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def main(plan_file: str, name: str, launched: str) -> None:
    plan = Plan.model_validate_json(Path(plan_file).read_bytes())
    peer = Peer(plan, name)
    if plan.trains:
        with suppress(Finished):
            peer.module.train(plan, Stopwatch(peer, float(launched)).before_update)
    if "translate" in plan.measures:
        record(plan.results, name, time_translation(plan, peer.load(plan.kept_model(name))))


if __name__ == "__main__":
    main(*sys.argv[1:])
