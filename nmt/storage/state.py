"""What the trainer remembers between updates. Checkpoints store these tuples' fields by position."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Elapsed(NamedTuple):
    step: int = 0  # updates done
    epochs: float = 0.0
    seconds: float = 0.0  # of training alone


class Scores(NamedTuple):
    step: int
    bleu: float
    loss: float
    chrf: float | None = None  # these two only where one of them chooses the best model
    accuracy: float | None = None

    def beats(self, other: "Scores | None", metric: str) -> bool:
        if other is None:
            return True
        if metric == "loss":
            return self.loss < other.loss
        ours, theirs = getattr(self, metric), getattr(other, metric)
        return theirs is None or (ours, -self.loss) > (theirs, -other.loss)  # early on, often tied at zero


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
