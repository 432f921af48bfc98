"""Fine-tuning on a file of corrections: all of them are learned, so the parent lends its validation set."""

import logging
from dataclasses import replace
from pathlib import Path

from nmt.config.overrides import Overrides
from nmt.config.settings import Settings, nest, settings_from
from nmt.data.findings import Example
from nmt.data.replay import OldText
from nmt.data.survey import Survey
from nmt.formats.reader import ReadOptions
from nmt.formats.tmx import is_corrections
from nmt.storage.card import CORRECTIONS, read_card
from nmt.storage.run_folder import hand_on_corrections
from nmt.text.languages import language_of
from nmt.training.fine_tuning.parent import Parent

log = logging.getLogger(__name__)

MOST_CHECKED = 200  # of the training pairs, where there is nothing else to validate on


def corrections_among(settings: Settings) -> list[Path]:
    """The training files, if that is what they all are."""
    corpora = settings.only("data.train").config().data.train
    paths = [Path(str(file)) for corpus in corpora for file in corpus.files]
    are_tmx = all(path.suffix.lower() == ".tmx" and path.is_file() for path in paths)
    return paths if are_tmx and all(is_corrections(path, ReadOptions()) for path in paths) else []


def for_corrections(overrides: Overrides) -> Overrides:
    """With the settings that corrections need, unless they are given."""
    given = overrides.applied_to(Settings())
    init = given.only("training.init").config().training.init
    if not init or not corrections_among(given):
        return overrides
    wanted: dict[str, object] = {"data.clean": False} | (
        {} if "data.valid" in given.values else {"data.holdout": 0}
    )
    card = read_card(init)
    if all(map(language_of, card.langs)) or card.directions:  # one file may serve several pairs
        wanted["data.langs"] = list(card.langs)
    if (
        any(each.tag and each.langs == card.langs[::-1] for each in card.directions)
        and card.directions[0].tag
    ):
        wanted["data.both_ways"] = True
    ours = settings_from(nest(wanted), "--init").without(*given.values)
    return replace(overrides, flags=ours.overridden_by(overrides.flags))


def hand_on(given: Settings, parent: Parent, folder: Path) -> None:
    """The new run answers with those that it is trained on, or else with its parent's."""
    own = Path(given.values["training.init"], CORRECTIONS)
    for file in corrections_among(given) or ([] if parent.is_other_language else [own]):
        hand_on_corrections(file, folder)


def lend_validation(found: Survey, old_text: OldText | None) -> bool:
    """To a run that holds nothing out. False if it must make do with its training pairs."""
    if found.findings.valid:
        return True
    if old_text and old_text.valid:
        log.info("All the new pairs are learned, and the validation set is the old run's")
        found.findings.valid = old_text.valid
        return True
    log.warning("nothing is held out, so the validation score is that of training pairs, and far too high")
    tag, pairs = found.corpora.train[0].tag, next(filter(None, found.training_blocks(0, "sampling")))
    found.findings.valid = [Example(source=a, target=b, tag=tag) for a, b in pairs[:MOST_CHECKED]]
    return False
