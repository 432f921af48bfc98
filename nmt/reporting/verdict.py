"""How a run or a boost folder stands, and what to do next. `templates/verdict.html` has the words."""

import os
import re
from pathlib import Path

from nmt.storage.boost_record import BoostRecord
from nmt.storage.history import Run
from nmt.storage.ranking import THIS_RUN
from nmt.storage.result import read_ranking, read_rankings
from nmt.storage.run_folder import RunFolder, try_lock
from nmt.training.fine_tuning.forgetting import read_old_scores
from nmt.training.outcome import TELLING_LINES, USES, was_still_learning
from nmt.translate.baselines import CLOSEST, COPY

(GOOD, _), (WORTH_CORRECTING, _) = USES[:2]  # in chrF, or for words in accuracy
PERFECT = 99  # by any score

# Every start of a trainer logs `Training on`, so an end that is older than that does not count.
_EVENTS = {"Training on": "cut", "Finished after": "finished", "Stopped at": "stopped", "error: ": "failed"}
_ENTRY = re.compile(r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d (.*)", re.MULTILINE)
# Messages give users' text as Python quotes it, but for the headings of a sheet that is left out.
_QUOTED = re.compile(r"""(?<=, sheet ).*(?=\. That sheet)|(?<!\w)(['"])(?:\\.|(?!\1)[^\\])*\1""")
_BEFORE_A_PATH = re.compile(r"(?<=[ (])(?=/|\\\\|\w:[/\\])")


class LoggedRun:
    """What a run's `train.log` tells: how the run ended, and its warnings, fit to be shared."""

    def __init__(self, folder: Path, with_text: bool) -> None:
        log = RunFolder(folder).log
        entries = _ENTRY.findall(log.read_text("utf-8", "replace")) if log.exists() else []
        events = [(_EVENTS[start], each) for each in entries for start in _EVENTS if each.startswith(start)]
        self.state, last = events[-1] if events else ("unknown", "")
        self.error = shareable(last.removeprefix("error: "), with_text) if self.state == "failed" else ""
        self.warnings: dict[str, list[str]] = {}  # those that differ only in their numbers are together
        for entry in dict.fromkeys(each for each in entries if each.startswith("warning: ")):
            warning = shareable(entry.removeprefix("warning: "), with_text)
            self.warnings.setdefault(re.sub(r"[\d,]", "", warning), []).append(warning)


def shareable(message: str, with_text: bool = False) -> str:
    """A folder's name may have spaces, so all goes from where a path can start to its last separator."""
    stretches = _BEFORE_A_PATH.split(message if with_text else _QUOTED.sub("[…]", message))
    return "".join(re.split(r"[/\\]", stretch)[-1] for stretch in stretches)


class Verdict:
    def __init__(self, folder: Path, runs: list[Run], boost: BoostRecord | None, with_text: bool) -> None:
        """`runs` are the stages of a boost folder, which is judged by the one that it stands for."""
        self.folder, self.runs, self.boost, self.data = folder, runs, boost, runs[0].data
        self.name = folder.resolve().name if boost else runs[0].name
        self.run = run = next((each for each in runs if boost and each.folder.name == boost.model), runs[0])
        self.logs = {each.folder: LoggedRun(each.folder, with_text) for each in runs}
        self.log, files = self.logs[runs[-1].folder], RunFolder(run.folder)
        self.has_checkpoint, self.old_scores = bool(files.checkpoint_files()), read_old_scores(files)

        self.steps = max((row.step for row in run.rows), default=0)
        self.scores, self.rankings = read_ranking(files).scores, read_rankings(files)
        self.best = next((row for row in run.of_kind("valid")[::-1] if row.best), None)
        self.test = next(iter(run.of_kind("test")), None)
        self.score = getattr(self.scores.get(THIS_RUN), run.metric, getattr(self.best, run.metric, None))
        rivals = [name for name in (COPY, CLOSEST) if name in self.scores]
        self.rival = max(rivals, key=lambda name: self.scores[name].chrf, default=None)
        self.is_beaten = bool(self.rival and self.scores[self.rival].chrf >= self.scores[THIS_RUN].chrf)
        self.is_tested = bool(self.test and self.data and self.data.test_pairs >= TELLING_LINES)
        self.has_few_lines = bool(self.data and self.data.valid_pairs < TELLING_LINES and not self.is_tested)
        judged = self.test if self.is_tested else self.scores.get(THIS_RUN, self.best)
        self.is_of_words = run.metric == "accuracy"
        self.quality = getattr(judged, "accuracy" if self.is_of_words else "chrf", None)  # BLEU cannot tell
        self.use = next((use for least, use in USES if (self.quality or 0) >= least), None)
        self.state = self._state()

    def _state(self) -> str:
        """running, finished, stopped, failed, cut (with no last word in the log) or unknown (with no log)."""
        if _is_held(self.folder / ".boost.lock" if self.boost else RunFolder(self.folder).lock):
            return "running"
        if self.boost and not self.boost.waiting:
            return "finished"
        lacks_ranking = self.run.settings.get("training.ranking") == "true" and not self.scores
        return "cut" if self.log.state == "finished" and (self.boost or lacks_ranking) else self.log.state

    @property
    def next_step(self) -> str:
        if self.state == "running":
            return "wait"
        if self.state != "finished" and (self.boost or self.has_checkpoint or not self.best):
            return "resume"
        if self.data and self.data.synthetic:
            return "own text"
        if not self.boost and any("its old skill" in warning for warning in self.log.warnings):
            return "replay"
        if self.has_few_lines or (not self.is_tested and not self.is_beaten and (self.quality or 0) >= GOOD):
            return "test"
        if not self.boost and self.has_checkpoint and self._is_still_learning():
            return "longer"
        if self.is_beaten:
            return "more pairs"
        if self.quality is not None and self.quality < WORTH_CORRECTING:
            has_no_gain = self.is_of_words or (self.boost and self.boost.fingerprints.get("mono-target"))
            return "boost" if self.has_checkpoint and not has_no_gain else "more pairs"
        return "use" if self.is_tested else "test"

    def _is_still_learning(self) -> bool:
        has_goal = self.run.settings.get("validation.stop_at_bleu") or (self.score or 0) >= PERFECT
        return not has_goal and bool(was_still_learning(self.run.of_kind("valid"), self.steps))

    @property
    def yardstick(self) -> object:
        """Equal for runs whose validation scores compare."""
        lines = [sample[:2] for sample in self.best.samples] if self.best else []
        how = [self.run.settings.get(f"validation.{key}") for key in ("tokenize", "lowercase", "raw")]
        return repr([lines or self.folder, self.data and self.data.valid_pairs, self.run.metric, how])


def _is_held(lock: Path) -> bool:
    if not lock.exists():
        return False
    with lock.open("r+b" if os.access(lock, os.W_OK) else "rb") as file:  # NFS locks only what may be written
        return not try_lock(file.fileno())
