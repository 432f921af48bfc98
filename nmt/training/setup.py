"""From a request to a run's settings and data, with everything checked and nothing yet written."""

import dataclasses
import logging
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from nmt.config.overrides import RECIPE_DATA, Request
from nmt.config.schema import Config, DataConfig
from nmt.config.settings import Settings, all_values, settings_from
from nmt.data.survey import Survey, survey
from nmt.errors import UsageError
from nmt.model.card import BEST_NAME, CARD_NAME, ModelCard, read_card
from nmt.run.checkpoints import Checkpoint, latest_checkpoint
from nmt.run.folder import RunFolder
from nmt.run.state import RunState
from nmt.text.subwords import Vocabulary
from nmt.training import resuming
from nmt.training.schedule import Elapsed, Schedule

if TYPE_CHECKING:
    from nmt.model.folder import TrainedModel

log = logging.getLogger(__name__)

# A trained model needs a gentler rate than the presets give to a new one.
FINE_TUNING = {"optimizer": {"learning_rate": 1e-3}, "training": {"two_way_epochs": 0}}


@dataclass
class Plan:
    config: Config
    found: Survey
    fingerprints: dict[str, str]
    langs: tuple[str, str]
    state: RunState
    initial: "TrainedModel | None" = None  # to fine-tune
    checkpoint: Checkpoint | None = None  # to resume from

    @property
    def changes(self) -> list[str]:
        """The settings that differ from the checkpoint's."""
        return resuming.changes(self.checkpoint.record.config, self.config) if self.checkpoint else []

    def announce_resuming(self) -> None:
        if not self.checkpoint:
            return
        log.info("Resuming from step %s (%s)", f"{self.state.now.step:,}", self.checkpoint.path)
        for change in self.changes:
            log.info("Changed: %s", change)
        old, new = Schedule(self.checkpoint.record.config).describe(), Schedule(self.config).describe()
        if old != new:
            log.info("Continuing on the schedule for the new length, %s in place of %s", new, old)

    def vocabulary(self) -> Vocabulary | None:
        """The vocabulary, if the run already has one."""
        if self.checkpoint:
            return self.checkpoint.vocabulary()
        return self.initial.vocabulary if self.initial else None


class Planner:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.given = request.over(Settings())
        self.device_name: str = self.given.only("device").config().device
        self._cache = RunFolder(request.out).data if request.out else None
        self._surveyed: tuple[DataConfig, int, Survey] | None = None

    def folder(self) -> RunFolder:
        if self.request.out:
            return RunFolder(self.request.out)
        langs = self._survey(self.given).langs
        return RunFolder(Path("runs", re.sub(r"[^\w-]+", "_", "-".join(langs))))

    def plan(self, folder: RunFolder) -> Plan:
        checkpoint = latest_checkpoint(folder.checkpoints)
        if checkpoint:
            return self._plan_resuming(checkpoint, folder)
        if (folder.best / CARD_NAME).exists():
            raise UsageError(
                f"{folder.path} has a model in {BEST_NAME}/ but no checkpoint to resume from; "
                f"to train it further, use --init {folder.path} and another --out"
            )
        init = self.given.only("training.init").config().training.init
        initial = _load_model(init) if init else None
        settings = self.given
        if self.request.recipe is None:
            settings = self.request.over(self._presets(initial.card if initial else None))
        if initial:
            settings = self._with_shape(settings, initial.card)
        config = settings.config()
        found = self._survey(settings)
        return Plan(config, found, resuming.fingerprints(config, found), found.langs, RunState(), initial)

    def _plan_resuming(self, checkpoint: Checkpoint, folder: RunFolder) -> Plan:
        record = checkpoint.record
        stored = settings_from(record.config.model_dump(mode="json"), str(checkpoint.path))
        # A recipe says everything anew. Without one, the stored settings stand in for the presets.
        base = stored.without("device")
        if self.request.recipe is not None:
            names_data = self.given.values.keys() & {"data.train", "data.synthetic"}
            base = Settings() if names_data else stored.only(*RECIPE_DATA)
        settings = self.request.over(base)
        if record.config.training.init:
            settings = stored.only("training.init").overridden_by(settings)
            settings = self._with_shape(settings, record.card)
        config = settings.config()
        resuming.check_settings(checkpoint, config)
        found = self._survey(settings)
        resuming.check_data(checkpoint, found)
        state = dataclasses.replace(record.state)
        if state.ending(record.config) and Schedule(config).describe() != Schedule(record.config).describe():
            state.stale = 0  # a new length is a request to go on
        if state.best and not (folder.best / CARD_NAME).exists():
            log.warning("%s is gone; the next validation saves a new best model", folder.best)
            state.best, state.stale, state.validated = None, 0, Elapsed()
        return Plan(config, found, record.fingerprints, record.card.langs, state, checkpoint=checkpoint)

    def _survey(self, settings: Settings) -> Survey:
        config = settings.only("seed", *(key for key in settings.values if key.startswith("data."))).config()
        if not config.data.train and not config.data.synthetic:
            raise UsageError(
                "nothing to train on: give --train SOURCE TARGET, or a recipe with data, such as `demo`"
            )
        if self._surveyed is None or self._surveyed[:2] != (config.data, config.seed):
            self._surveyed = config.data, config.seed, survey(config.data, config.seed, self._cache)
        return self._surveyed[2]

    def _presets(self, initial: ModelCard | None) -> Settings:
        from nmt.config.presets import choose_settings
        from nmt.devices import resolve_device

        device = resolve_device(self.device_name).type
        pairs = self._survey(self.given).pairs
        presets = settings_from(choose_settings(pairs, device), "the chosen settings")
        if initial:
            presets = presets.without("vocab.size", *resuming.SHAPE).overridden_by(
                settings_from(FINE_TUNING, "--init")
            )
        # A choice of ours must never make one of the user's invalid.
        given = self.given.only("vocab.shared", "data.train").config()
        if not given.vocab.shared or any(corpus.tag for corpus in given.data.train):
            presets = presets.without("training.two_way_epochs")
        if "model.width" in self.given.values:
            presets = presets.without("model.heads")
        settings = self.request.over(presets)
        chosen = [
            f"{key}={value}"
            for key, value in presets.values.items()
            if settings.origins.get(key) == presets.origins[key]
        ]
        log.info(
            "Chosen for %s pairs on %s (--set changes them): %s", f"{pairs:,}", device, ", ".join(chosen)
        )
        return presets

    def _with_shape(self, settings: Settings, card: ModelCard) -> Settings:
        """A fine-tuned model keeps its shape and vocabulary, whatever the recipe says."""
        theirs = {"model": card.model.model_dump(), "vocab": {"shared": card.shared_vocabulary}}
        inherited = settings_from(theirs, "--init")
        fixed = inherited.only("vocab.shared", *resuming.SHAPE)
        flags = self.request.flags
        own_subwords = ("vocab.model", "vocab.target_model")
        for key in own_subwords:
            if flags.values.get(key):
                raise UsageError(f"{flags.origins[key]}: the model of --init brings its own vocabulary")
        asked = all_values(fixed.overridden_by(flags.only(*fixed.values)).config())
        for key, value in fixed.values.items():
            if asked[key] != value:
                raise UsageError(f"{flags.origins[key]}: the model of --init fixes {key} at {value}")
        return inherited.overridden_by(settings).overridden_by(fixed).without(*own_subwords)


def _load_model(path: str) -> "TrainedModel":
    read_card(path)  # a wrong path fails before torch is imported
    from nmt.model.folder import load_model

    return load_model(path)
