"""How far a run has come, and the learning rate and validations that follow from that."""

import math
from typing import NamedTuple

from nmt.config.schema import Config

DEFAULT_EPOCHS = 30
WARMUP_SHARE = 0.25  # a short run warms up within this much of its length
VALIDATIONS = 10  # in a run, unless `validation.every` is set...
VALIDATION_GAP = range(50, 10_000)  # ...but this many updates apart


class Elapsed(NamedTuple):
    step: int = 0  # updates done
    epochs: float = 0.0
    seconds: float = 0.0  # of training alone


class Schedule:
    def __init__(self, config: Config) -> None:
        training = config.training
        unlimited = not (training.steps or training.epochs or training.max_time)
        self.steps = training.steps or math.inf
        self.epochs = training.epochs or (DEFAULT_EPOCHS if unlimited else math.inf)
        self.seconds = training.max_time or math.inf
        self.peak = config.optimizer.learning_rate
        self.warmup = max(config.optimizer.warmup, 1)
        self.decay = config.optimizer.decay
        self.validate_every = config.validation.every

    def progress(self, now: Elapsed) -> float:
        """The share of the run that is done, by whichever limit is nearest. The run ends at 1."""
        return max(now.step / self.steps, now.epochs / self.epochs, now.seconds / self.seconds)

    def rate(self, now: Elapsed) -> float:
        """The learning rate of the next update."""
        progress = min(self.progress(now), 1.0)
        rate = self.peak * min(1.0, max((now.step + 1) / self.warmup, progress / WARMUP_SHARE))
        if self.decay == "cosine":
            return rate * (1 + math.cos(math.pi * progress)) / 2
        return rate * (1 - progress) if self.decay == "linear" else rate

    def validation_is_due(self, now: Elapsed, validated: Elapsed) -> bool:
        updates = now.step - validated.step
        if self.validate_every:
            return updates > 0 and now.step % self.validate_every == 0
        if updates not in VALIDATION_GAP:
            return updates >= VALIDATION_GAP.stop
        return self._part(now) > self._part(validated)

    def describe(self) -> str:
        limits = [
            f"{self.steps:,} updates" if self.steps < math.inf else "",
            f"{self.epochs:,} epochs" if self.epochs < math.inf else "",
            duration(self.seconds) if self.seconds < math.inf else "",
        ]
        return " or ".join(filter(None, limits))

    def _part(self, moment: Elapsed) -> int:
        return int(self.progress(moment) * VALIDATIONS + 1e-9)


def duration(seconds: float) -> str:
    if seconds < 10:
        return f"{seconds:.1f} s"
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
