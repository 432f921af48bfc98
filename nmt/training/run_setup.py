"""From a recipe and flags to a run's settings and data, with everything checked and nothing yet written.

For a run that resumes, it also decides which settings may change and which would make it another run.
"""

import dataclasses
import json
import logging
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from nmt.config import presets
from nmt.config.overrides import RECIPE_DATA, Overrides
from nmt.config.recipes import read_recipe
from nmt.config.schema import Config, DataConfig, ModelConfig
from nmt.config.settings import PATH_SETTINGS, Settings, all_values, nest, settings_from
from nmt.config.unused import unused_settings
from nmt.corpus.direction import unused_options
from nmt.corpus.manifests import Manifest, digest, load_manifest
from nmt.corpus.survey import FIRST_SURVEY_FILE, Survey, survey
from nmt.data.replay import OldText, Replay
from nmt.errors import UsageError
from nmt.storage.card import BEST_NAME, CARD_NAME, ModelCard, read_card
from nmt.storage.checkpoints import Checkpoint, latest_checkpoint
from nmt.storage.migrate import RELEASE_1, Baseline, current_baseline
from nmt.storage.run_folder import RunFolder
from nmt.storage.state import Elapsed, RunState
from nmt.system.devices import device_name
from nmt.system.files import sha256_of
from nmt.text.subwords import Vocabulary
from nmt.training.fine_tuning.parent import OLD_TEXT, Parent, replay_of, resumed_old_text, study_parent
from nmt.training.schedule import Schedule
from nmt.training.text_choices import UNITS, choose_for_text, settled

log = logging.getLogger(__name__)

SHAPE = tuple(f"model.{name}" for name in ModelConfig.model_fields if name not in ("dropout", "word_dropout"))
FIXED = (
    *("seed", "data.synthetic", "data.max_length", "data.max_ratio", "data.holdout"),
    *("vocab.size", "vocab.shared", "vocab.extend", *UNITS, *SHAPE, "optimizer.name"),
    *("validation.tokenize", "validation.lowercase", "validation.raw"),  # or scores could not be compared
)


@dataclass
class Setup:
    config: Config
    found: Survey
    fingerprints: dict[str, str]
    langs: tuple[str, str]
    baseline: Baseline
    state: RunState = field(default_factory=RunState)
    parent: Parent | None = None  # to fine-tune
    checkpoint: Checkpoint | None = None  # to resume from
    old_text: OldText | None = None  # the parent's

    @property
    def changes(self) -> list[str]:
        """The settings that differ from the checkpoint's."""
        if not self.checkpoint:
            return []
        old, new = all_values(self.checkpoint.header.config), all_values(self.config)
        moved = ("description", "device", "data.train", "data.valid", *PATH_SETTINGS)  # at most
        return [_change(key, old[key], new[key]) for key in old if old[key] != new[key] and key not in moved]

    def announce_resuming(self) -> None:
        if not self.checkpoint:
            return
        log.info("Resuming from step %s (%s)", f"{self.state.now.step:,}", self.checkpoint.path)
        for change in self.changes:
            log.info("Changed: %s", change)
        old, new = Schedule(self.checkpoint.header.config).describe(), Schedule(self.config).describe()
        if old != new:
            log.info("Continuing on the schedule for the new length, %s in place of %s", new, old)

    def vocabulary(self) -> Vocabulary | None:
        """The vocabulary, if the run already has one."""
        if self.checkpoint:
            return self.checkpoint.vocabulary()
        return self.parent.vocabulary(self.config) if self.parent else None

    def replay(self) -> Replay | None:
        return replay_of(self.old_text, self.config) if self.old_text else None


class SetupBuilder:
    """The folder comes first, since it is locked before anything in it is read."""

    def __init__(self, overrides: Overrides) -> None:
        self.overrides = overrides
        self.given = overrides.applied_to(Settings())
        self.device_name: str = self.given.only("device").config().device
        self._cache = RunFolder(overrides.out).data if overrides.out else None
        self._surveyed: tuple[DataConfig, int, Survey] | None = None

    def folder(self) -> RunFolder:
        if self.overrides.out:
            return RunFolder(self.overrides.out)
        found = self._survey(self.given)
        path = Path("runs", _folder_name(found.langs))
        return RunFolder(path if path.exists() else _named_by_older_release(found) or path)

    def build(self, folder: RunFolder) -> Setup:
        if checkpoint := latest_checkpoint(folder):
            return self._resumed(checkpoint, folder)
        if (folder.best / CARD_NAME).exists():
            raise UsageError(
                f"{folder.path} has a model in {BEST_NAME}/ but no checkpoint to resume from; "
                f"to train it further, use --init {folder.path} and another --out"
            )
        init = self.given.only("training.init").config().training.init
        parent = study_parent(init, lambda: self._survey(self.given)) if init else None
        settings = self.given
        text = choose_for_text(
            self._survey(settings), self.overrides, parent.model.vocabulary if parent else None
        )
        if self.overrides.chooses_settings:
            settings = self.overrides.applied_to(self._presets(parent, text.for_words))
        elif not self.overrides.built_in and not any(key.startswith("model.") for key in settings.values):
            log.info("The recipe holds more than `data:`, so the rest are defaults, not chosen for the data")
        if parent:
            settings = self._with_shape(settings, parent.model.card)
        width = settings.only("model.width", "model.heads").config().model.width
        text.defaults["speed.precision"] = presets.precision_for(width)
        config, found = text.beneath(settings).config(), self._survey(settings)
        self._warn_of_unused(config, found)
        if parent:
            parent.announce(config, found)
        paths = {key: _fingerprint(key, all_values(config)[key]) for key in PATH_SETTINGS}
        fingerprints = paths | {"data": found.fingerprint, "files": found.files_fingerprint}
        if old_text := parent.old_text if parent else None:
            fingerprints[OLD_TEXT] = old_text.key
        baseline = current_baseline(self.overrides, text.defaults)
        return Setup(config, found, fingerprints, found.langs, baseline, parent=parent, old_text=old_text)

    def _resumed(self, checkpoint: Checkpoint, folder: RunFolder) -> Setup:
        header, overrides, where = checkpoint.header, self.overrides, str(checkpoint.path)
        stored = settings_from(header.config.model_dump(mode="json"), where)
        began_with = header.baseline.recipes.get(overrides.built_in or "")
        if overrides.recipe and began_with and began_with != overrides.recipe.values:
            log.info(
                "The recipe %s has changed since; this run keeps the one it began with", overrides.built_in
            )
            overrides = dataclasses.replace(
                overrides, recipe=Settings(began_with, dict.fromkeys(began_with, where))
            )
        # A recipe says everything anew. Without one, the stored settings stand in for the presets.
        base = stored.without("device")
        if overrides.recipe is not None:
            names_data = self.given.values.keys() & {"data.train", "data.synthetic"}
            kept = [key for key in base.values if overrides.chooses_settings and not key.startswith("data.")]
            base = base.only(*kept, *(() if names_data else RECIPE_DATA))
        settings = settled(overrides.applied_to(base))
        if header.config.training.init:
            settings = self._with_shape(stored.only("training.init").overridden_by(settings), header.card)
        defaults = RELEASE_1.defaults | header.baseline.defaults
        settings = Settings(defaults | settings.values, settings.origins)
        config = settings.config()
        _check_settings(checkpoint, config)
        found = self._survey(settings)
        _check_data(checkpoint, found, folder)
        self._warn_of_unused(config, found)
        state, before = dataclasses.replace(header.state), Schedule(header.config)
        if before.ending(state) and Schedule(config).describe() != before.describe():
            state.stale = 0  # a new length is a request to go on
        if state.best and not (folder.best / CARD_NAME).exists():
            log.warning("%s is gone; the next validation saves a new best model", folder.best)
            state.best, state.stale, state.validated = None, 0, Elapsed()
        fingerprints = header.fingerprints | {"data": found.fingerprint, "files": found.files_fingerprint}
        langs, old_text = header.card.langs, resumed_old_text(checkpoint, config, found, folder)
        return Setup(config, found, fingerprints, langs, header.baseline, state, None, checkpoint, old_text)

    def _survey(self, settings: Settings) -> Survey:
        config = settings.only("seed", *(key for key in settings.values if key.startswith("data."))).config()
        if not config.data.train and not config.data.synthetic:
            raise UsageError(
                "nothing to train on: give --train SOURCE TARGET, or a recipe with data, such as `demo`"
            )
        if self._surveyed is None or self._surveyed[:2] != (config.data, config.seed):
            self._surveyed = config.data, config.seed, survey(config.data, config.seed, self._cache)
        return self._surveyed[2]

    def _warn_of_unused(self, config: Config, found: Survey) -> None:
        unused = unused_settings(self.overrides, config, lambda: device_name(config.device) == "cpu")
        for warning in (*unused, *unused_options(found.corpora)):
            log.warning(warning)

    def _presets(self, parent: Parent | None, for_words: bool) -> Settings:
        device, pairs = device_name(self.device_name).partition(":")[0], self._survey(self.given).pairs
        ours = settings_from(presets.choose_settings(pairs, device, for_words), "the chosen settings")
        if parent:
            ours = ours.without("vocab.size", *SHAPE)
            ours = ours.overridden_by(settings_from(nest(parent.presets(self._survey(self.given))), "--init"))
        # A choice of ours must never make one of the user's invalid.
        given = self.given.only("vocab.shared", "data.train").config()
        if not given.vocab.shared or any(corpus.tag for corpus in given.data.train):
            ours = ours.without("training.two_way_epochs")
        if "model.width" in self.given.values:
            ours = ours.without("model.heads")
        origins = self.overrides.applied_to(ours).origins
        chosen = [
            f"{key}={value}" for key, value in ours.values.items() if origins.get(key) == ours.origins[key]
        ]
        log.info(
            "Chosen for %s pairs on %s (--set changes them): %s", f"{pairs:,}", device, ", ".join(chosen)
        )
        return ours

    def _with_shape(self, settings: Settings, card: ModelCard) -> Settings:
        """A fine-tuned model keeps its shape and vocabulary, whatever the recipe says."""
        theirs = {"model": card.model.model_dump(), "vocab": {"shared": card.shared_vocabulary}}
        inherited = settings_from(theirs, "--init")
        fixed, flags = inherited.only("vocab.shared", *SHAPE), self.overrides.flags
        own_subwords = ("vocab.model", "vocab.target_model")
        for key in own_subwords:
            if flags.values.get(key):
                raise UsageError(f"{flags.origins[key]}: the model of --init brings its own vocabulary")
        asked = all_values(fixed.overridden_by(flags.only(*fixed.values)).config())
        for key, value in fixed.values.items():
            if asked[key] != value:
                raise UsageError(f"{flags.origins[key]}: the model of --init fixes {key} at {value}")
        return inherited.overridden_by(settings).overridden_by(fixed).without(*own_subwords)


def _folder_name(langs: tuple[str, str]) -> str:
    return re.sub(r"[^\w-]+", "_", "-".join(langs))


def _named_by_older_release(found: Survey) -> Path | None:
    """The same command must find its run again, though it now tells the files' languages better."""
    for recipe in sorted(Path("runs").glob("*-*/config.yaml")):
        folder = RunFolder(recipe.parent)
        with suppress(UsageError):
            data = read_recipe(recipe).config().data
            if _reading(data, with_files=True) == _reading(found.data, with_files=True):
                checkpoint = latest_checkpoint(folder)
                if checkpoint and _folder_name(checkpoint.header.card.langs) == recipe.parent.name:
                    return recipe.parent
    return None


def _reading(data: DataConfig, with_files: bool = False) -> object:
    """How the training and validation files are asked to be read."""
    corpora = [
        corpus.model_dump(exclude=None if with_files else {"files"})
        | {"encoding": corpus.encoding or data.encoding}
        for corpus in (*data.train, data.valid)
        if corpus
    ]
    return corpora, data.model_dump(exclude={"train", "valid", "test"})


def _check_settings(checkpoint: Checkpoint, config: Config) -> None:
    header = checkpoint.header
    old, new = all_values(header.config), all_values(config)
    moved = [key for key in PATH_SETTINGS if old[key] != new[key]]
    refused = [key for key in FIXED if old[key] != new[key]]
    refused += [key for key in moved if _fingerprint(key, new[key]) != header.fingerprints[key]]
    best, metric = header.state.best, config.validation.metric
    refused += ["validation.metric"] if best and getattr(best, metric) is None else []  # it has no such score
    differences = [_change(key, old[key], new[key]) for key in refused]
    mixes = [[(corpus.weight, corpus.tag) for corpus in each.data.train] for each in (header.config, config)]
    if mixes[0] != mixes[1]:
        differences.append("data.train has other corpora, weights or tags")
    if differences:
        raise _refusal(checkpoint, "; ".join(differences))


def _check_data(checkpoint: Checkpoint, found: Survey, folder: RunFolder) -> None:
    header = checkpoint.header
    if found.fingerprint != header.fingerprints["data"]:
        if not same_files(checkpoint, found, folder):
            raise _refusal(
                checkpoint, "the data (data.train, data.valid) is not the text that it was trained on"
            )
        log.warning(
            "this nmt reads the run's files differently from the one that began it: the run goes on with "
            "the corrected text, and its scores may not compare with the earlier ones"
        )
    if found.data.langs != header.config.data.langs and found.data.langs and found.langs != header.card.langs:
        raise _refusal(checkpoint, _change("data.langs", header.card.langs, found.langs))


def same_files(checkpoint: Checkpoint, found: Survey, folder: RunFolder) -> bool:
    """Whether these are the bytes that the run was trained on, and asked to be read in the same way."""
    header = checkpoint.header
    if _reading(header.config.data) != _reading(found.data):
        return False
    if "files" in header.fingerprints:
        return header.fingerprints["files"] == found.files_fingerprint
    key = digest(checkpoint.stored_data, found.checksums, version=1)
    return load_manifest(Manifest, folder.data / FIRST_SURVEY_FILE, key) is not None


def _refusal(checkpoint: Checkpoint, cause: str) -> UsageError:
    run = checkpoint.path.parent.parent
    return UsageError(
        f"cannot resume the run in {run}: {cause}. "
        f"Use another --out for a new run, with --init {run} to start from this one's best model"
    )


def _change(key: str, old: object, new: object) -> str:
    return f"{key} was {json.dumps(old, ensure_ascii=False)} and is now {json.dumps(new, ensure_ascii=False)}"


def _fingerprint(key: str, path: str | None) -> str:
    """Files are known by their content, so a run resumes after they, or it, have moved."""
    if path is None:
        return ""
    with suppress(OSError, UsageError):  # whoever needs the file reports it
        if key == "training.init":
            return " ".join(sorted(read_card(path).checksums.values()))
        return sha256_of(Path(path))
    return "unreadable"
