"""The settings that a stopped run goes on with, and the changes that would make it another run.

A run keeps its stored settings. Only flags and the user's own recipe change them, never a default.
"""

import json
import logging
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from nmt.config.overrides import RECIPE_DATA, Overrides
from nmt.config.schema import Config, DataConfig
from nmt.config.settings import PATH_SETTINGS, SHAPE, UNITS, Settings, all_values, settings_from
from nmt.corpus.manifests import Manifest, load_manifest
from nmt.data.prepare import ARRAYS_FILE, arrays_key
from nmt.data.survey import Survey, earlier_survey
from nmt.errors import UsageError
from nmt.storage.card import CARD_NAME, read_card
from nmt.storage.checkpoints import Checkpoint
from nmt.storage.run_folder import RunFolder
from nmt.storage.state import Elapsed, RunState
from nmt.system.files import sha256_of
from nmt.training.fine_tuning.inherited import with_parents_shape
from nmt.training.schedule import Schedule
from nmt.training.text_choices import settled

log = logging.getLogger(__name__)

FIXED = (
    *("seed", "data.synthetic", "data.max_length", "data.max_ratio", "data.holdout"),
    *("data.clean", "data.keep_mt", "data.both_ways", "data.language_tags"),
    *("vocab.size", "vocab.shared", "vocab.extend", "vocab.stand_ins", *UNITS, *SHAPE, "optimizer.name"),
    *("validation.tokenize", "validation.lowercase", "validation.raw"),  # or scores could not be compared
)
# Without being a change.
MAY_MOVE = ("description", "device", "data.train", "data.related", "data.valid", *PATH_SETTINGS)


def resumed_settings(checkpoint: Checkpoint, overrides: Overrides) -> Settings:
    header, recipe = checkpoint.header, overrides.recipe or Settings()
    stored = settings_from(header.config.model_dump(mode="json"), str(checkpoint.path)).without("device")
    if overrides.built_in and overrides.built_in == header.recipe:
        recipe = recipe.only("device")  # the run has the rest as it was then
    if recipe.values.keys() & {"data.train", "data.synthetic"}:
        stored = stored.without(*RECIPE_DATA)
    # What was `auto` has been chosen, once and for all.
    settings = Overrides(settled(recipe), settled(overrides.flags), overrides.out).applied_to(stored)
    if header.config.training.init:
        return with_parents_shape(settings, overrides.flags, header.card)
    return settings


def resumed_state(checkpoint: Checkpoint, config: Config, folder: RunFolder) -> RunState:
    state, before = replace(checkpoint.header.state), Schedule(checkpoint.header.config)
    if before.ending(state) and Schedule(config).describe() != before.describe():
        state.stale = 0  # a new length is a request to go on
    if state.best and not (folder.best / CARD_NAME).exists():
        log.warning("%s is gone; the next validation saves a new best model", folder.best)
        state.best, state.stale, state.validated = None, 0, Elapsed()
    return state


def changes(checkpoint: Checkpoint, config: Config) -> list[str]:
    old, new = all_values(checkpoint.header.config), all_values(config)
    return [_change(key, old[key], new[key]) for key in old if old[key] != new[key] and key not in MAY_MOVE]


def announce_resuming(checkpoint: Checkpoint, config: Config) -> None:
    log.info("Resuming from step %s (%s)", f"{checkpoint.header.state.now.step:,}", checkpoint.path)
    for change in changes(checkpoint, config):
        log.info("Changed: %s", change)
    old, new = Schedule(checkpoint.header.config).describe(), Schedule(config).describe()
    if old != new:
        log.info("Continuing on the schedule for the new length, %s in place of %s", new, old)


def check_settings(checkpoint: Checkpoint, config: Config) -> None:
    header = checkpoint.header
    old, new = all_values(header.config), all_values(config)
    refused = [key for key in FIXED if old[key] != new[key]]
    for key in PATH_SETTINGS:
        if old[key] != new[key] and path_fingerprint(key, new[key]) != header.fingerprints[key]:
            refused.append(key)
    if header.state.best and getattr(header.state.best, config.validation.metric) is None:
        refused.append("validation.metric")  # the best model has no such score
    differences = [_change(key, old[key], new[key]) for key in refused]
    before, now = ([(c.weight, c.tag) for c in each.data.train] for each in (header.config, config))
    if before != now:
        differences.append("data.train has other corpora, weights or tags")
    if differences:
        raise _refusal(checkpoint, "; ".join(differences))


def survey_as_begun(checkpoint: Checkpoint, config: Config, folder: RunFolder) -> Survey | None:
    """The pairs that were found in the same bytes, as long as their text or their token arrays are whole."""
    header, found = checkpoint.header, earlier_survey(config.data, config.seed, folder.data)
    if not found or found.fingerprint != header.fingerprints["data"] or not _same_files(checkpoint, found):
        return None
    key = arrays_key(replace(found, masks=config.vocab.stand_ins), checkpoint.vocabulary())
    return found if found.cleaned or load_manifest(Manifest, folder.data / ARRAYS_FILE, key) else None


def check_data(checkpoint: Checkpoint, found: Survey) -> None:
    header = checkpoint.header
    if not has_same_text(checkpoint, found):
        raise _refusal(checkpoint, "the data (data.train, data.valid) is not the text that it was trained on")
    if found.fingerprint != header.fingerprints["data"]:
        log.warning(
            "this nmt reads the run's files differently from the one that began it: the run goes on with "
            "the corrected text, and its scores may not compare with the earlier ones"
        )
    if found.data.langs != header.config.data.langs and found.data.langs and found.langs != header.card.langs:
        raise _refusal(checkpoint, _change("data.langs", header.card.langs, found.langs))


def has_same_text(checkpoint: Checkpoint, found: Survey) -> bool:
    """The same pairs, or the same bytes asked to be read in the same way, if a reader has been corrected."""
    return found.fingerprint == checkpoint.header.fingerprints["data"] or _same_files(checkpoint, found)


def _same_files(checkpoint: Checkpoint, found: Survey) -> bool:
    return _reading(checkpoint.header.config.data) == _reading(found.data) and checkpoint.has_files_of(found)


def path_fingerprint(key: str, path: str | None) -> str:
    """Files are known by their content, so a run resumes after they, or it, have moved."""
    if path is None:
        return ""
    with suppress(OSError, UsageError):  # whoever needs the file reports it
        if key == "training.init":
            return " ".join(sorted(read_card(path).checksums.values()))
        return sha256_of(Path(path))
    return "unreadable"


def _reading(data: DataConfig) -> object:
    """How the training and validation files are asked to be read."""
    corpora = [
        corpus.model_dump(exclude={"files"}) | {"encoding": corpus.encoding or data.encoding}
        for corpus in (*data.train, *data.related, data.valid)
        if corpus
    ]
    return corpora, data.model_dump(exclude={"train", "related", "valid", "test"})


def _refusal(checkpoint: Checkpoint, cause: str) -> UsageError:
    run = checkpoint.path.parent.parent
    return UsageError(
        f"cannot resume the run in {run}: {cause}. "
        f"Use another --out for a new run, with --init {run} to start from this one's best model"
    )


def _change(key: str, old: object, new: object) -> str:
    return f"{key} was {json.dumps(old, ensure_ascii=False)} and is now {json.dumps(new, ensure_ascii=False)}"
