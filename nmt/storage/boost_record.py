"""`boost.json`: what a boost folder was made from, its stages' scores, and which stage it stands for."""

from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from nmt.config.recipes import read_recipe
from nmt.errors import UsageError, damaged
from nmt.storage.card import BOOST_RECORD_NAME, STAGE_NAME, read_fields
from nmt.storage.migrate import recipe_described_by
from nmt.storage.run_folder import RunFolder
from nmt.system.files import write_file

ORIGINAL = "original"  # the stage that is a copy of the boosted run
TEACHER = "teacher"  # is scored as a stage is, but has no folder

StageName = Annotated[str, Field(pattern=f"^{STAGE_NAME.pattern}$")]


class StageResult(BaseModel):
    name: StageName  # of its run folder
    langs: tuple[str, str]
    is_reverse: bool = False
    synthetic_pairs: int = 0
    parameters: int | None = None
    seconds: float = 0.0  # of training
    metric: Literal["bleu", "chrf", "accuracy"] = "bleu"  # a reverse model's may differ from the others'
    score: float  # on the real validation text
    interval: float  # half the width of the 95% interval
    gain: float | None = None  # over the original; a reverse model has none
    p_value: float | None = None
    test_score: float | None = None

    @property
    def is_student(self) -> bool:
        return self.name.startswith("student")


class TeacherRecord(BaseModel):
    name: str  # on the Hugging Face Hub, or the last part of its path
    licence: str | None = None  # as its model card names it
    parameters: int
    seconds_a_line: float = 0.0  # of translating
    results: list[StageResult] = []  # one for each way that it translates

    def described(self) -> str:
        return f"{self.name} (licence: {self.licence or 'not stated'})"


class BoostRecord(BaseModel):
    format_version: int = 1
    model: StageName | None = None  # the stage that the folder stands for; `find_model` reads this
    fingerprints: dict[str, str] = {}  # of the run, the new texts, the teacher and the students' recipes
    built_in_students: dict[StageName, str | None] = {}  # their recipes' names
    validation_lines: int = 0
    stages: list[StageResult] = []  # the original, and then those that are finished
    other_ways: list[StageResult] = []  # of a two-way run: the same stages, from target to source
    waiting: list[StageName] = []  # those that are not
    teacher: TeacherRecord | None = None

    @property
    def teacher_results(self) -> list[StageResult]:
        return self.teacher.results if self.teacher else []

    @property
    def results(self) -> list[StageResult]:
        """The stages', each followed by its other way."""
        return [each for both in zip_longest(self.stages, self.other_ways) for each in both if each]

    def best_translator(self, is_reverse: bool) -> StageResult | None:
        """Of equals, the earliest stage. A student is no candidate."""
        results = (each for each in (*self.results, *self.teacher_results) if each.is_reverse == is_reverse)
        chosen = (each for each in results if not each.is_student)
        return max(chosen, key=lambda each: each.score, default=None)

    def best_stage(self) -> StageResult:
        """A two-way stage is judged both ways."""
        other = {each.name: each.score for each in self.other_ways}
        chosen = (each for each in self.stages if not each.is_reverse and not each.is_student)
        return max(chosen, key=lambda each: each.score + other.get(each.name, 0))

    def is_left_out(self, result: StageResult) -> bool:
        """Whether the teacher, one way, is no better than the run's first model of that way."""
        first = next((each for each in self.results if each.is_reverse == result.is_reverse), None)
        return first is not None and result.score <= first.score


def read_boost_record(folder: Path) -> BoostRecord | None:
    """None if this is no boost folder."""
    file = folder / BOOST_RECORD_NAME
    if not file.is_file():
        return None
    try:
        record = BoostRecord.model_validate(read_fields(file))
    except ValidationError as error:
        raise damaged(file, error) from error
    for name in record.fingerprints.keys() - record.built_in_students.keys():  # an earlier nmt named none
        if name.startswith("student-") and (config := RunFolder(folder / name).config).is_file():
            description = read_recipe(config).values.get("description") or ""
            record.built_in_students[name] = recipe_described_by(description)
    return record


def stage_folders(folder: Path, record: BoostRecord) -> list[Path]:
    """In order, with the one that is still training."""
    names = [*(stage.name for stage in record.stages), *record.waiting[:1]]
    found = [folder / name for name in names if RunFolder(folder / name).config.is_file()]
    if not found:
        raise UsageError(f"{folder} has no stage yet; the same `nmt boost` command goes on")
    return found


def write_boost_record(record: BoostRecord, folder: Path) -> None:
    write_file(folder / BOOST_RECORD_NAME, (record.model_dump_json(indent=2) + "\n").encode())
