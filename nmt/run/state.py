"""What the training loop remembers between updates, and so what a checkpoint holds beside tensors."""

from dataclasses import dataclass, field
from typing import NamedTuple

from nmt.config.schema import Config
from nmt.training.schedule import Elapsed, Schedule


class Scores(NamedTuple):
    step: int
    bleu: float
    loss: float

    def beats(self, other: "Scores | None", metric: str) -> bool:
        if other is None:
            return True
        if metric == "loss":
            return self.loss < other.loss
        return (self.bleu, -self.loss) > (other.bleu, -other.loss)  # early on, BLEU is often tied at zero


class Sums(NamedTuple):
    """Running sums since the run began. A log line is the difference of two."""

    step: int = 0
    seconds: float = 0.0
    tokens: int = 0
    loss: float = 0.0
    gradient_norm: float = 0.0
    applied: int = 0
    skipped: int = 0


@dataclass
class RunState:
    now: Elapsed = Elapsed()
    position: tuple[int, ...] = ()  # of the batch stream; empty at its start
    tokens: int = 0  # real target tokens trained on
    logged: Sums = field(default_factory=Sums)  # at the last log line
    validated: Elapsed = Elapsed()
    best: Scores | None = None
    stale: int = 0  # validations since the best
    reached_bleu: float = 0.0  # the highest, which under `validation.metric: loss` may not be the best's
    metrics_size: int = 0  # bytes of metrics.jsonl that lead up to this state

    def ending(self, config: Config) -> str | None:
        """Why the run is over, if it is."""
        schedule = Schedule(config)
        if schedule.progress(self.now) >= 1:
            return f"reached {schedule.describe()}"
        return self.early_ending(config)

    def early_ending(self, config: Config) -> str | None:
        patience, goal = config.validation.patience, config.validation.stop_at_bleu
        if goal is not None and self.reached_bleu >= goal:
            return f"reached {goal:g} BLEU (validation.stop_at_bleu)"
        if patience is not None and self.stale >= patience:
            return f"had no new best in {self.stale} validations (validation.patience)"
        return None
