"""What a finished run reports."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from nmt.model.card import read_card
from nmt.run.folder import RunFolder
from nmt.run.metrics import row_after
from nmt.run.state import RunState


class Sample(NamedTuple):
    source: str
    reference: str
    translation: str


@dataclass(frozen=True)
class TrainingResult:
    folder: Path
    steps: int
    seconds: float  # of training, without start-up, validation and saving
    valid_bleu: float | None  # of the best model
    test_bleu: float | None  # None without a test set
    samples: tuple[Sample, ...]  # from the test set


def read_result(folder: RunFolder, state: RunState) -> TrainingResult:
    row = row_after(folder.metrics, state.metrics_size)  # the test comes after the last checkpoint
    test = row if row.get("kind") == "test" else {}
    return TrainingResult(
        folder.path,
        state.now.step,
        state.now.seconds,
        read_card(folder.best).valid_bleu,
        test.get("bleu"),
        tuple(Sample(**sample) for sample in test.get("samples", ())),
    )
