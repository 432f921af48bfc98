"""How far a run has come, and the learning rate, validations and end that follow from that."""

import math

from nmt.config.schema import Config
from nmt.storage.state import Elapsed, RunState

DEFAULT_EPOCHS = 30
WARMUP_SHARE = 0.25  # a short run warms up within this much of its length
VALIDATIONS = 10  # in a run, unless `validation.every` is set...
VALIDATION_GAP = range(50, 10_000)  # ...but this many updates apart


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
        self.validation = config.validation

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

    def validation_is_due(self, now: Elapsed, validated: Elapsed, ends: bool = False) -> bool:
        updates = now.step - validated.step
        if ends:
            return updates > 0
        if self.validation.every:
            return updates > 0 and now.step % self.validation.every == 0
        if updates not in VALIDATION_GAP:
            return updates >= VALIDATION_GAP.stop
        return self._part(now) > self._part(validated)

    def ending(self, state: RunState) -> str | None:
        """Why the run is over, if it is."""
        return f"reached {self.describe()}" if self.progress(state.now) >= 1 else self.early_ending(state)

    def has_finished(self, state: RunState) -> bool:
        """It is over, and its last weights have been validated."""
        return bool(self.ending(state)) and state.validated.step >= state.now.step

    def early_ending(self, state: RunState) -> str | None:
        patience, goal = self.validation.patience, self.validation.stop_at_bleu
        if goal is not None and state.reached_bleu >= goal:
            return f"reached {goal:g} BLEU (validation.stop_at_bleu)"
        if patience is not None and state.stale >= patience:
            return f"had no new best in {state.stale} validations (validation.patience)"
        return None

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
