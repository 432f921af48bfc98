"""`--related`: trains with and without the related corpora, and makes the better of the two the run."""

import logging
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from pydantic import BaseModel, ValidationError

from nmt.config.overrides import Overrides
from nmt.errors import UsageError, damaged
from nmt.storage.ranking import THIS_RUN
from nmt.storage.result import TrainingResult, read_rankings
from nmt.storage.run_folder import RunFolder
from nmt.system.files import rename, write_file
from nmt.training.run_setup import SetupBuilder
from nmt.translate.baselines import NETWORK

log = logging.getLogger(__name__)

WITH, WITHOUT, TRIAL_NAME = "with-related", "without-related", "related.json"
SETTINGS = ("data.related", "training.related_share")


class Trial(BaseModel):
    files: list[str]  # the related corpora's names, without their folders
    scores: dict[str, float]  # on the user's own validation text

    @property
    def winner(self) -> str:
        return WITH if self.scores[WITH] > self.scores[WITHOUT] else WITHOUT


def after_trial(overrides: Overrides, train: Callable[[Overrides], TrainingResult]) -> Overrides:
    """What to train or resume. The winner moves up into the run folder, which is then an ordinary one."""
    related = overrides.given.only("data.related").config().data.related
    if not related:
        if (out := overrides.out) and ((out / WITH).is_dir() or (out / TRIAL_NAME).exists()):
            _settled(out)
        return overrides
    folder = SetupBuilder(overrides).folder()
    files = [Path(str(file)).name for corpus in related for file in corpus.files]
    asked = {WITH: overrides, WITHOUT: _without_related(overrides)}
    if not (record := folder.path / TRIAL_NAME).exists():
        if folder.checkpoint_files():  # which resuming will refuse, or a stage that never had a trial
            return overrides
        folder.check()
        if int(os.environ.get("WORLD_SIZE", 1)) > 1:
            raise UsageError("--related compares two runs, and cannot be used under torchrun")
        scores = {}
        for name, each in asked.items():
            log.info(f"Training {name.replace('-', ' the ')} corpora, in {folder.path / name}")
            scores[name] = _score(train(replace(each, out=folder.path / name)))
        write_file(record, Trial(files=files, scores=scores).model_dump_json(indent=2).encode())
    trial = _settled(folder.path)
    log.info(
        f"On the validation set, the run scored {trial.scores[WITH]:.2f} with the related corpora and "
        f"{trial.scores[WITHOUT]:.2f} without, so they are {'kept' if trial.winner == WITH else 'left out'}"
    )
    return replace(asked[trial.winner] if files == trial.files else overrides, out=folder.path)


def _without_related(overrides: Overrides) -> Overrides:
    recipe = overrides.recipe and overrides.recipe.without(*SETTINGS)
    return replace(overrides, recipe=recipe, flags=overrides.flags.without(*SETTINGS))


def _score(result: TrainingResult) -> float:
    """The mean of BLEU and chrF, of the run and of its network: refitting moves either by chance."""
    rankings = read_rankings(RunFolder(result.folder)).values()
    scores = [each.scores[system] for each in rankings for system in (THIS_RUN, NETWORK)]
    return fmean((each.bleu + each.chrf) / 2 for each in scores) if scores else result.valid_score or 0


def _settled(folder: Path) -> Trial:
    """Moves the winner up, or what a kill left of it. Its lock goes first, as that marks a run folder."""
    try:
        trial = Trial.model_validate_json((folder / TRIAL_NAME).read_bytes())
    except FileNotFoundError:
        raise UsageError(
            f"{folder} holds an unfinished trial of --related; the same command goes on"
        ) from None
    except ValidationError as error:
        raise damaged(folder / TRIAL_NAME, error) from None
    if (run := folder / trial.winner).is_dir():
        for entry in sorted(run.iterdir()):
            rename(entry, folder / entry.name)
        run.rmdir()
    return trial
