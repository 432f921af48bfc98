"""From a recipe and flags to a run's settings and data, with everything checked and nothing yet written."""

import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from nmt.config import presets
from nmt.config.overrides import Overrides
from nmt.config.recipes import read_recipe
from nmt.config.schema import Config, DataConfig
from nmt.config.settings import PATH_SETTINGS, SHAPE, Settings, all_values, flatten
from nmt.config.unused import unused_settings
from nmt.corpus.direction import unused_options
from nmt.data.prepare import PreparedData, prepare
from nmt.data.replay import OldText
from nmt.data.survey import Survey, survey
from nmt.data.vocabulary import sample_pairs
from nmt.errors import UsageError
from nmt.scoring.metrics import Scorer
from nmt.storage.card import BEST_NAME, CARD_NAME, ModelCard, read_card, whole_folder
from nmt.storage.checkpoints import Checkpoint, latest_checkpoint
from nmt.storage.run_folder import RunFolder
from nmt.storage.state import RunState
from nmt.system.devices import device_name
from nmt.text.directions import Direction, by_prefix
from nmt.training.fine_tuning.inherited import for_corrections, with_parents_shape, with_parents_tags
from nmt.training.fine_tuning.parent import Parent, study_parent
from nmt.training.fine_tuning.parent_text import OLD_TEXT, lend_validation, replay_of, resumed_old_text
from nmt.training.resuming import (
    check_data,
    check_settings,
    path_fingerprint,
    resumed_settings,
    resumed_state,
    survey_as_begun,
)
from nmt.training.text_choices import choose_for_text, settled, size_of_text

log = logging.getLogger(__name__)


@dataclass
class Setup:
    folder: RunFolder
    config: Config
    found: Survey
    fingerprints: dict[str, str]
    recipe: str | None  # the built-in one, by name
    old_text: OldText | None  # the parent's
    state: RunState = field(default_factory=RunState)
    parent: Parent | None = None  # to fine-tune
    checkpoint: Checkpoint | None = None  # to resume from

    @property
    def langs(self) -> tuple[str, str]:
        return self.checkpoint.header.card.langs if self.checkpoint else self.found.langs

    @property
    def earlier_card(self) -> ModelCard | None:
        """Of the model that training goes on from."""
        if self.checkpoint:
            return self.checkpoint.header.card
        return self.parent.model.card if self.parent else None

    def prepare(self, folder: Path) -> PreparedData:
        vocabulary = self.parent.vocabulary(self.config) if self.parent else None
        if self.checkpoint:
            vocabulary = self.checkpoint.vocabulary()
        replay = replay_of(self.old_text, self.config) if self.old_text else None
        inherited = self.earlier_card.directions if self.earlier_card else ()
        return prepare(self.found, self.config.vocab, folder, vocabulary, replay, inherited)

    def scorers(self, directions: Sequence[Direction]) -> dict[str, Scorer]:
        """By prefix, since BLEU's tokeniser depends on the target language."""
        targets = {at: each.target for at, each in by_prefix(directions).items()} | {"": self.langs[1]}
        rules = self.config.validation
        return {at: Scorer(target, rules.tokenize, rules.lowercase) for at, target in targets.items()}


class SetupBuilder:
    """The folder comes first, since it is locked before anything in it is read."""

    def __init__(self, overrides: Overrides) -> None:
        self.overrides = for_corrections(with_parents_tags(overrides))
        self.given = self.overrides.given
        self.device_name: str = self.given.only("device").config().device
        self._cache = RunFolder(overrides.out).data if overrides.out else None
        self._surveyed: tuple[DataConfig, int, Survey] | None = None

    def folder(self) -> RunFolder:
        if self.overrides.out:
            return RunFolder(self.overrides.out)
        try:
            found = self._survey(self.given)
        except UsageError:  # a run that has begun goes on with text that a new one would refuse
            data = self.given.under("data").config().data
            if data.train and (earlier := _run_on_same_files(data)):
                return RunFolder(earlier)
            raise
        path = Path("runs", _folder_name(found.langs))
        return RunFolder(path if path.exists() else _run_on_same_files(found.data) or path)

    def build(self, folder: RunFolder) -> Setup:
        if checkpoint := latest_checkpoint(folder):
            return self._resumed(checkpoint, folder)
        if (folder.best / CARD_NAME).exists():
            raise UsageError(
                f"{folder.path} has a model in {BEST_NAME}/ but no checkpoint to resume from; "
                f"to train it further, use --init {folder.path} and another --out"
            )
        init = self.given.only("training.init").config().training.init
        # A wrong path fails here, before the data is read.
        if init and read_card(init) and folder.path.resolve().is_relative_to(whole_folder(init)):
            raise UsageError(f"--out {folder.path} would change {init}, which is fine-tuned; name another")
        return self._new(folder, init)

    def _new(self, folder: RunFolder, init: str | None) -> Setup:
        settings, found = self.given, self._survey(self.given)
        parent = study_parent(init, found) if init else None
        old_text, vocabulary = (parent.old_text, parent.model.vocabulary) if parent else (None, None)
        defaults, for_words = choose_for_text(found, self.overrides, vocabulary)
        if not lend_validation(found, old_text):
            defaults["training.ranking"] = False  # it would be fitted to what the phrases know by heart
        if self.overrides.chooses_settings:
            settings = self.overrides.applied_to(self._presets(found, parent, for_words))
        elif not self.overrides.built_in and not settings.under("model").values:
            log.info("The recipe holds more than `data:`, so the rest are defaults, not chosen for the data")
        if parent:
            settings = with_parents_shape(settings, self.overrides.flags, parent.model.card)
        width = settings.only("model.width", "model.heads").config().model.width
        defaults["speed.precision"] = presets.precision_for(width)
        chosen = Settings.of(defaults, "the settings chosen for the text")
        config = chosen.overridden_by(settled(settings)).config()
        _check_tags(config, found)
        self._warn_of_unused(config, found)
        if parent:
            parent.announce(config, found)
        fingerprints = {key: path_fingerprint(key, all_values(config)[key]) for key in PATH_SETTINGS}
        fingerprints |= _data_fingerprints(found) | ({OLD_TEXT: old_text.key} if old_text else {})
        return Setup(folder, config, found, fingerprints, self.overrides.built_in, old_text, parent=parent)

    def _resumed(self, checkpoint: Checkpoint, folder: RunFolder) -> Setup:
        header, settings = checkpoint.header, resumed_settings(checkpoint, self.overrides)
        config = settings.config()
        check_settings(checkpoint, config)
        found = survey_as_begun(checkpoint, config, folder) or self._survey(settings, is_stored=True)
        old_text = resumed_old_text(checkpoint, config, found, folder)
        lend_validation(found, old_text)
        check_data(checkpoint, found)
        self._warn_of_unused(config, found)
        fingerprints = header.fingerprints | _data_fingerprints(found)
        recipe, state = self.overrides.built_in or header.recipe, resumed_state(checkpoint, config, folder)
        return Setup(folder, config, found, fingerprints, recipe, old_text, state, checkpoint=checkpoint)

    def _survey(self, settings: Settings, is_stored: bool = False) -> Survey:
        config = settings.under("seed", "data").config()
        if not config.data.train and not config.data.synthetic:
            raise UsageError(
                "nothing to train on: give --train SOURCE TARGET, or a recipe with data, such as `demo`"
            )
        if self._surveyed is None or self._surveyed[:2] != (config.data, config.seed):
            found = survey(config.data, config.seed, self._cache, is_stored)
            self._surveyed = config.data, config.seed, found
        return self._surveyed[2]

    def _warn_of_unused(self, config: Config, found: Survey) -> None:
        unused = unused_settings(self.overrides, config, lambda: device_name(config.device) == "cpu")
        for warning in (*unused, *unused_options(found.corpora)):
            log.warning(warning)

    def _presets(self, found: Survey, parent: Parent | None, for_words: bool) -> Settings:
        device = device_name(self.device_name).partition(":")[0]
        text = size_of_text(found.pairs, sample_pairs(found), found.borrowed)
        ours = Settings.of(flatten(presets.choose_settings(text, device, for_words)), "the chosen settings")
        if parent:
            ours = ours.without("vocab.size", *SHAPE)
            ours = ours.overridden_by(Settings.of(parent.presets(found), "--init"))
        origins = self.overrides.applied_to(ours).origins
        chosen = [
            f"{key}={value}" for key, value in ours.values.items() if origins.get(key) == ours.origins[key]
        ]
        size = f"{text.pairs:,} pairs of about {text.length:.0f} pieces"
        log.info(f"Chosen for {size} on {device} (--set changes them): {', '.join(chosen)}")
        return ours


def _check_tags(config: Config, found: Survey) -> None:
    if config.data.both_ways and not config.vocab.shared:
        raise UsageError(
            "--both-ways needs one vocabulary for both sides, but vocab.shared is false, as it is where "
            "their units differ; train a model for each direction"
        )
    if config.training.two_way_epochs and found.tags:
        raise UsageError(
            f"training.two_way_epochs needs corpora without tags, and these have {found.tags[0]}"
        )


def _data_fingerprints(found: Survey) -> dict[str, str]:
    return {"data": found.fingerprint, "files": found.files_fingerprint}


def _folder_name(langs: tuple[str, str]) -> str:
    return re.sub(r"[^\w-]+", "_", "-".join(langs))


def _run_on_same_files(data: DataConfig) -> Path | None:
    """The same command must find its run again, even if the files' languages are now told differently."""
    for recipe in sorted(Path("runs").glob("*-*/config.yaml")):
        with suppress(UsageError):
            if _sides(read_recipe(recipe).config().data) == _sides(data):
                checkpoint = latest_checkpoint(RunFolder(recipe.parent))
                if checkpoint and _folder_name(checkpoint.header.card.langs) == recipe.parent.name:
                    return recipe.parent
    return None


def _sides(data: DataConfig) -> list[object]:
    """Where the sources and the targets are taken from."""
    corpora = filter(None, (*data.train, data.valid))
    return [(each.files, each.langs or data.langs, each.columns or data.columns) for each in corpora]
