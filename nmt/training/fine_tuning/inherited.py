"""The settings and the corrections that a run inherits from its parent."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from nmt.config.overrides import Overrides
from nmt.config.settings import SHAPE, Settings, all_values, settings_from
from nmt.errors import UsageError
from nmt.formats.reader import ReadOptions
from nmt.formats.tmx import is_corrections
from nmt.storage.card import CORRECTIONS, ModelCard, read_card
from nmt.storage.run_folder import hand_on_corrections
from nmt.text.languages import language_of


def with_parents_tags(overrides: Overrides) -> Overrides:
    """New text gets the tag that the parent has for its target language."""
    config = overrides.given.only("training.init", "data.train").config()
    with suppress(UsageError):  # a resumed run may have outlived it
        directions = read_card(config.training.init).directions if config.training.init else ()
        tags = [each.tag for each in directions]
        if tags and (all(tags) or any(corpus.tag for corpus in config.data.train)):
            return _unless_given(overrides, {"data.language_tags": [*dict.fromkeys(filter(None, tags))]})
    return overrides


def for_corrections(overrides: Overrides) -> Overrides:
    """All of them are learned, so none is cleaned or held out, and the parent lends its validation set."""
    init = overrides.given.only("training.init").config().training.init
    if not init or not _corrections_among(overrides.given):
        return overrides
    card = read_card(init)
    wanted: dict[str, object] = {"data.clean": False}
    if "data.valid" not in overrides.given.values:
        wanted["data.holdout"] = 0
    if all(map(language_of, card.langs)) or card.directions:  # one file may serve several pairs
        wanted["data.langs"] = list(card.langs)
    has_reverse = any(each.tag and each.langs == card.langs[::-1] for each in card.directions)
    if has_reverse and card.directions[0].tag:
        wanted["data.both_ways"] = True
    return _unless_given(overrides, wanted)


def with_parents_shape(settings: Settings, flags: Settings, card: ModelCard) -> Settings:
    """A fine-tuned model keeps its shape and vocabulary, whatever the recipe says. A flag is refused."""
    theirs = {"model": card.model.model_dump(), "vocab": {"shared": card.shared_vocabulary}}
    inherited = settings_from(theirs, "--init")
    fixed = inherited.only("vocab.shared", *SHAPE)
    own_subwords = ("vocab.model", "vocab.target_model")
    for key in own_subwords:
        if flags.values.get(key):
            raise UsageError(f"{flags.origins[key]}: the model of --init brings its own vocabulary")
    asked = all_values(fixed.overridden_by(flags.only(*fixed.values)).config())
    for key, value in fixed.values.items():
        if asked[key] != value:
            raise UsageError(f"{flags.origins[key]}: the model of --init fixes {key} at {value}")
    return inherited.overridden_by(settings).overridden_by(fixed).without(*own_subwords)


def hand_on(given: Settings, is_other_language: bool, folder: Path) -> None:
    """The new run answers with the corrections that it is trained on, or else with its parent's."""
    parents = [] if is_other_language else [Path(given.values["training.init"], CORRECTIONS)]
    for file in _corrections_among(given) or parents:
        hand_on_corrections(file, folder)


def _unless_given(overrides: Overrides, wanted: dict[str, object]) -> Overrides:
    ours = Settings.of(wanted, "--init").without(*overrides.given.values)
    return replace(overrides, flags=ours.overridden_by(overrides.flags))


def _corrections_among(settings: Settings) -> list[Path]:
    """The training files, if that is what they all are."""
    corpora = settings.only("data.train").config().data.train
    paths = [Path(str(file)) for corpus in corpora for file in corpus.files]
    are_tmx = all(path.suffix.lower() == ".tmx" and path.is_file() for path in paths)
    return paths if are_tmx and all(is_corrections(path, ReadOptions()) for path in paths) else []
