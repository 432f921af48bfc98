"""Settings that the user gave, and that can have no effect beside the others."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from pydantic import TypeAdapter, ValidationError

from nmt.config.overrides import RECIPE_DATA, Overrides
from nmt.config.schema import Config, DataConfig
from nmt.config.settings import Settings, all_values

GPU_SETTINGS = ("speed.graphs", "speed.shapes")


def unused_settings(overrides: Overrides, config: Config, is_on_cpu: Callable[[], bool]) -> Iterator[str]:
    """A built-in recipe is made to be overridden, so only flags and the user's own recipe are reported."""
    own = overrides.recipe if overrides.recipe and not overrides.built_in else Settings()
    flags = overrides.flags
    # A run's config.yaml serves as a recipe, and spells out every default.
    chosen = own.only(*_differing(own, Config())).overridden_by(flags)
    unused = [*_unused_of_network(config), *_unused_of_data(config.data)]
    if chosen.only(*GPU_SETTINGS).values and is_on_cpu():  # which may have to load torch
        unused += [(key, "it is for a GPU") for key in GPU_SETTINGS]
    for key, reason in unused:
        if chosen.values.get(key) is not None:
            yield f"{chosen.origins[key]}: {key} is ignored, since {reason}"
    own = own.without(*flags.values)
    if "data.train" in flags.values and (lost := _differing(own.only(*RECIPE_DATA), Config())):
        lost.sort(key=RECIPE_DATA.index)
        yield f"--train replaces all of the recipe's data, so these are ignored: {', '.join(lost)}"
    if config.training.init and (lost := _differing(own.under("model", "vocab"), config)):
        yield f"--init fixes the shape and vocabulary, so these are ignored: {', '.join(lost)}"
    for name, corpus in (("valid", config.data.valid), ("test", config.data.test)):
        if corpus and corpus.weight != 1:
            yield f"data.{name}.weight is ignored, since only training corpora are weighted"


def _differing(settings: Settings, config: Config) -> list[str]:
    """The keys whose values are not those of `config`. Settings hold a value as written, such as `1e3`."""
    values, keys = all_values(config), []
    for key, written in settings.values.items():
        with suppress(ValidationError):
            if isinstance(written, str) and isinstance(values[key], int | float):
                written = TypeAdapter(type(values[key])).validate_python(written)
        if written != values[key]:
            keys.append(key)
    return keys


def _unused_of_network(config: Config) -> Iterator[tuple[str, str]]:
    if config.training.init:
        yield "vocab.size", "the model of --init brings its own vocabulary"
        yield "model.initial_weights", "the model of --init brings its own weights"
    elif config.vocab.model and (config.vocab.shared or config.vocab.target_model):
        yield "vocab.size", "vocab.model names a finished vocabulary"
    if not config.training.init:
        yield from ((key, "it is for --init") for key in ("training.replay", "vocab.extend"))
    if not config.data.related:
        yield "training.related_share", "it is for --related"
    if not config.model.dropout and not config.model.word_dropout:
        yield "training.rdrop", "without dropout its two passes are the same"


def _unused_of_data(data: DataConfig) -> Iterator[tuple[str, str]]:
    if data.valid or data.synthetic:
        yield "data.holdout", "there is a validation set"
    corpora = [corpus for corpus in (*data.train, data.valid, data.test) if corpus]
    for name in ("langs", "columns", "encoding"):
        own = [getattr(corpus, name) for corpus in corpora]
        if not corpora:
            yield f"data.{name}", "the synthetic text is English to German, and is read from no file"
        elif None not in own and getattr(data, name) not in own:
            yield f"data.{name}", f"each of the recipe's corpora has its own `{name}`"
