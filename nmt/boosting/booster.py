"""Runs the stages in order, scores each on the real validation text, and keeps the record.

Nothing is remembered but what is on the disk, and each step finds its own finished work there. So going on
after a stop is the same as starting.
"""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from nmt.boosting.corpora import StageCorpora
from nmt.boosting.evaluation import Judge
from nmt.boosting.folder import BoostFolder
from nmt.boosting.monolingual import TEXT_NAMES, MonolingualReader
from nmt.boosting.original import read_original
from nmt.boosting.plan import TARGET, RealLines, Stage, most_monolingual, plan_lines, plan_stages
from nmt.boosting.synthetic import Engine
from nmt.boosting.teacher import open_teacher
from nmt.config.overrides import Overrides
from nmt.config.recipes import built_in_name, find_recipe, read_recipe
from nmt.config.settings import Settings
from nmt.corpus.manifests import digest
from nmt.data.vocabulary import own_vocabulary
from nmt.errors import Stopped, UsageError
from nmt.scoring import SCORE_NAMES
from nmt.storage.boost_record import (
    ORIGINAL,
    TEACHER,
    BoostRecord,
    TeacherRecord,
    read_boost_record,
    write_boost_record,
)
from nmt.storage.card import read_card
from nmt.storage.run_folder import RunFolder
from nmt.system.devices import device_name
from nmt.system.extras import require_extra
from nmt.system.files import explaining_full_disk
from nmt.training.api import train_until
from nmt.training.signals import Interrupted, StopRequest

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    run: Path
    out: Path
    monolingual: tuple[Sequence[Path], Sequence[Path]] = ((), ())  # of the source, and of the target
    rounds: int = 1
    student: str | None = None  # a recipe
    device: str | None = None
    encoding: str = "utf-8"
    teacher: str | None = None  # a Hugging Face name or folder, or an nmt model


def boost(request: Request) -> BoostRecord:
    if int(os.environ.get("WORLD_SIZE", "1")) > 1:
        raise UsageError("nmt boost runs in one process; start it without torchrun")
    stop = StopRequest()
    try:
        with stop.listening(), explaining_full_disk(request.out):
            with stop.interrupting():
                booster = Booster(request, stop)
            return booster.run()
    except (Interrupted, Stopped):
        raise Stopped(stop.signal_number, stop.message) from None


class Booster:
    def __init__(self, request: Request, stop: StopRequest) -> None:
        """Reads and checks everything, and writes nothing."""
        self._stop, self._folder = stop, BoostFolder(request.out)
        self._folder.check(request.run)
        student = _student_recipe(request.student) if request.student is not None else None
        self._original = original = read_original(request.run)
        self._device = device_name(request.device or original.config.device)
        most, texts = most_monolingual(original), []
        for side, paths in enumerate(request.monolingual):
            if paths:
                lines = MonolingualReader(original, side).read(paths, request.encoding, most)
                texts.append(RealLines(TEXT_NAMES[side], side, lines, is_new=True))
        self._plan = partial(plan_stages, original, texts, request.rounds, student)
        self._stages = self._plan()
        self._teacher, self._engines = None, dict[int, Engine]()
        if request.teacher is not None:
            back_translates = bool(request.monolingual[TARGET])
            self._teacher, self._engines = open_teacher(
                request.teacher, original, back_translates, self._device
            )
        self._fingerprints = {"run": original.fingerprint} | dict.fromkeys(TEXT_NAMES, "")
        self._fingerprints |= {text.name: digest(text.lines, version=1) for text in texts}
        for engine in self._engines.values():
            self._fingerprints[TEACHER] = digest(engine.checksums, version=1)
        if student is not None:
            settings = sorted(self._stages[-1].settings.items())
            self._fingerprints[self._stages[-1].name] = digest(settings, version=1)
        self._built_in = built_in_name(find_recipe(request.student)) if request.student else None
        self._corpora = StageCorpora(original, self._folder, self._device, self._engines)
        self._judge = Judge(original, request.out, self._corpora)

    def run(self) -> BoostRecord:
        with self._folder.claimed():
            with self._stop.interrupting():
                record = self._begin()
            for number, stage in enumerate(self._stages, 1):
                if stage.name in record.waiting:
                    log.info(f"\nStage {number} of {len(self._stages)}: {stage.name}")
                    self._run_stage(stage, record)
                    if record.teacher and stage.role == "reverse":  # whose metric it takes
                        self._score_teacher(record.teacher)
                    self._save(record)
        return record

    def _begin(self) -> BoostRecord:
        """The record of the original, and of the stages that need no more work."""
        path, original = self._folder.path, self._original
        earlier = read_boost_record(path) or BoostRecord()
        self._check_same_request(earlier)
        self._folder.check_original(original)
        done = []
        for stage, result in zip(self._stages, earlier.stages[1:], strict=False):
            if stage.name != result.name or not RunFolder(path / stage.name).best.is_dir():
                break
            done.append(result)
        record = BoostRecord(
            fingerprints=earlier.fingerprints | self._fingerprints,
            built_in_students=earlier.built_in_students,
            validation_lines=len(original.valid),
            teacher=self._teacher,
        )
        if self._stages[-1].role == "student":
            record.built_in_students[self._stages[-1].name] = self._built_in
        if not earlier.fingerprints:  # before anything that depends on them
            write_boost_record(record, path)
        self._folder.copy_original(original)
        # Scored anew, in case a stage was trained further by hand. Their translations are stored.
        self._score(record, ORIGINAL, False, 0)
        for each in done:
            self._score(record, each.name, each.is_reverse, each.synthetic_pairs)
        if self._teacher:
            self._try_teacher(self._teacher, record, earlier.teacher)
        log.info("\n".join(plan_lines(original, self._stages, [each.name for each in done], record)))
        self._save(record)
        return record

    def _score(self, record: BoostRecord, name: str, is_reverse: bool, synthetic_pairs: int) -> None:
        record.stages.append(self._judge.result(name, is_reverse, synthetic_pairs))
        if self._original.reverse_tag:
            record.other_ways.append(self._judge.result(name, True, synthetic_pairs))

    def _try_teacher(
        self, teacher: TeacherRecord, record: BoostRecord, earlier: TeacherRecord | None
    ) -> None:
        """Scores it, and plans by the result."""
        log.info(f"Scoring the teacher, {teacher.described()}")
        self._score_teacher(teacher)
        speeds = [each.seconds_a_line for each in self._engines.values()]
        teacher.seconds_a_line = max(speeds) or (earlier or teacher).seconds_a_line
        for result in teacher.results:
            rival = "" if result.is_reverse else f", against the run's {record.stages[0].score:.2f}"
            fate = ", so it is left out" if record.is_left_out(result) else ""
            score = f"{result.score:.2f} {SCORE_NAMES[result.metric]}"
            log.info(f"  {' to '.join(result.langs)}: {score}{rival}{fate}")
            if not result.is_reverse and not record.is_left_out(result):
                self._stages = self._plan(is_taught=True)

    def _score_teacher(self, teacher: TeacherRecord) -> None:
        results = (self._judge.result(TEACHER, side == TARGET, 0) for side in self._engines)
        teacher.results = [each.model_copy(update={"parameters": teacher.parameters}) for each in results]

    def _save(self, record: BoostRecord) -> None:
        record.waiting = [stage.name for stage in self._stages[len(record.stages) - 1 :]]
        has_student = not record.waiting and self._stages[-1].role == "student"
        record.model = self._stages[-1].name if has_student else record.best_stage().name
        write_boost_record(record, self._folder.path)

    def _check_same_request(self, earlier: BoostRecord) -> None:
        path, teacher = self._folder.path, earlier.fingerprints.get(TEACHER)
        if earlier.fingerprints and teacher != self._fingerprints.get(TEACHER):
            began = (
                f"the --teacher {earlier.teacher.name}, as it was then" if earlier.teacher else "no --teacher"
            )
            raise UsageError(f"{path} was begun with {began}; give the same to go on, or use another --out")
        for key, value in self._fingerprints.items():
            if earlier.fingerprints.get(key, value) == value:
                continue
            if key == "run":
                raise UsageError(
                    f"{path} was begun from another run, or from this one before it was trained further; "
                    "use another --out"
                )
            if key in TEXT_NAMES:
                given = "other text for" if earlier.fingerprints[key] else "no"
                raise UsageError(
                    f"{path} was begun with {given} --{key}; give the same to go on, or use another --out"
                )
            # A built-in recipe may have been retuned since. The stage keeps what it began with.
            is_retuned = self._built_in and earlier.built_in_students.get(key) == self._built_in
            if RunFolder(path / key).config.exists() and not is_retuned:
                raise UsageError(
                    f"{path / key} was made from another --student recipe; move it away to distil again"
                )

    def _run_stage(self, stage: Stage, record: BoostRecord) -> None:
        with self._stop.interrupting():
            data, synthetic_pairs = self._corpora.data(stage, record)
        places = data | {"device": self._device}
        if stage.start:
            places["training.init"] = str((self._folder.path / stage.start).absolute())
        recipe, flags = Settings.of(stage.settings, stage.name), Settings.of(places, stage.name)
        # As a built-in recipe, the settings stay as they were when the stage began. The folder may move.
        overrides = Overrides(recipe, flags, self._folder.path / stage.name, built_in="boost")
        train_until(self._stop, overrides)
        with self._stop.interrupting():
            self._score(record, stage.name, stage.role == "reverse", synthetic_pairs)


def _student_recipe(name: str) -> Settings:
    recipe = read_recipe(find_recipe(name))
    config = recipe.config()
    # What the student needs must fail now, before the long work.
    own_vocabulary(config.vocab, ())
    if config.training.init:
        read_card(config.training.init)
    if config.training.tensorboard:
        require_extra("training.tensorboard", "tensorboard")
    if config.data.train or config.data.synthetic:
        log.info(f"The student takes its settings from {name}, but not that recipe's data")
    return recipe
