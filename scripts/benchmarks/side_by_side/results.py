"""The figures, kept in a JSON file that is rewritten as each one arrives."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from nmt.system.files import write_file

WARM_UP_SHARE = 0.2  # of the updates, left out of the speed


class Progress(NamedTuple):
    """Totals since the first update began, without the time spent validating."""

    step: int
    seconds: float
    tokens: int


class Validation(NamedTuple):
    step: int
    seconds: float
    bleu: float


class Training(BaseModel):
    parameters: int
    arithmetic: str
    steps: int
    seconds: float
    tokens_per_update: float
    tokens_per_second: float | None
    seconds_to_first_update: float
    peak_memory: int  # bytes, up to the first validation
    target_bleu: float
    validations: list[Validation]


class Translation(BaseModel):
    parameters: int
    split: str
    lines: int
    sentences_per_second: float
    bleu: float
    words_per_line: float


class Command(BaseModel):
    """One whole `nmt train`."""

    parameters: int
    tokens: int
    bleu: float
    peak_memory: int
    start_seconds: float  # before the first update
    training_seconds: float
    validation_seconds: float  # with saving
    ending_seconds: float  # after the last validation
    cold_seconds: float = 0.0  # of the whole command, with no kernel compiled yet

    @property
    def whole_seconds(self) -> float:
        return self.start_seconds + self.training_seconds + self.validation_seconds + self.ending_seconds


class Machine(BaseModel):
    description: str
    matrix_type: str
    matrix_rate: float  # FLOP/s


class Results(BaseModel):
    machine: Machine
    training: dict[str, Training] = {}
    translation: dict[str, Translation] = {}
    commands: dict[str, Command] = {}  # of the `speed` recipe, by the setting added to it
    raw_translation: Translation | None = None  # with its model

    @staticmethod
    def read(path: Path) -> "Results":
        return Results.model_validate_json(path.read_bytes())

    def write(self, path: Path) -> None:
        write_file(path, self.model_dump_json(indent=1).encode())


def record(path: Path, system: str, figures: Training | Translation) -> None:
    results = Results.read(path)
    if isinstance(figures, Training):
        results.training[system] = figures
    else:
        results.translation[system] = figures
    results.write(path)


def steady_speed(history: Sequence[Progress]) -> float | None:
    """Real target tokens a second once warm, or None if the run was too short to tell."""
    last = history[-1]
    first = next((point for point in history if point.step >= max(1, WARM_UP_SHARE * last.step)), last)
    return (last.tokens - first.tokens) / (last.seconds - first.seconds) if first != last else None
