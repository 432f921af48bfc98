"""Settings that the user gave, and that can have no effect beside the others."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

from pydantic import TypeAdapter, ValidationError

from nmt.config.overrides import RECIPE_DATA, Overrides
from nmt.config.schema import Config
from nmt.config.settings import Settings, all_values

GPU_SETTINGS = ("speed.graphs", "speed.shapes")


def unused_settings(overrides: Overrides, config: Config, is_on_cpu: Callable[[], bool]) -> Iterator[str]:
    """A built-in recipe is made to be overridden, so only flags and the user's own recipe are reported."""
    own = overrides.recipe if overrides.recipe and not overrides.built_in else None
    given = own.overridden_by(overrides.flags) if own else overrides.flags
    values, defaults = all_values(config), all_values(Config())
    # A run's config.yaml serves as a recipe, and spells out every default.
    chosen = {
        key
        for key, value in given.values.items()
        if value is not None and (key in overrides.flags.values or _differs(given, key, defaults))
    }
    unused = list(_without_effect(config))
    if chosen.intersection(GPU_SETTINGS) and is_on_cpu():  # which may have to load torch
        unused += [(key, "it is for a GPU") for key in GPU_SETTINGS]
    for key, reason in unused:
        if key in chosen:
            yield f"{given.origins[key]}: {key} is ignored, since {reason}"
    if own and "data.train" in overrides.flags.values:
        lost = [key for key in RECIPE_DATA if own.values.get(key) and _differs(own, key, defaults)]
        if lost := [key for key in lost if key not in overrides.flags.values]:
            yield f"--train replaces all of the recipe's data, so these are ignored: {', '.join(lost)}"
    if own and config.training.init:
        fixed = (key for key in own.values if key.startswith(("model.", "vocab.")))
        if lost := [key for key in fixed if key not in overrides.flags.values and _differs(own, key, values)]:
            yield f"--init fixes the shape and vocabulary, so these are ignored: {', '.join(lost)}"
    for name, corpus in (("valid", config.data.valid), ("test", config.data.test)):
        if corpus and corpus.weight != 1:
            yield f"data.{name}.weight is ignored, since only training corpora are weighted"


def _differs(settings: Settings, key: str, values: Mapping[str, object]) -> bool:
    """Settings hold a value as it was written, such as the string `1e3`."""
    written = settings.values.get(key)
    with suppress(ValidationError):
        if isinstance(written, str) and isinstance(values[key], int | float):
            written = TypeAdapter(type(values[key])).validate_python(written)
    return written != values[key]


def _without_effect(config: Config) -> Iterator[tuple[str, str]]:
    data, model = config.data, config.model
    if config.training.init:
        yield "vocab.size", "the model of --init brings its own vocabulary"
        yield "model.initial_weights", "the model of --init brings its own weights"
    elif config.vocab.model and (config.vocab.shared or config.vocab.target_model):
        yield "vocab.size", "vocab.model names a finished vocabulary"
    if not config.training.init:
        yield from ((key, "it is for --init") for key in ("training.replay", "vocab.extend"))
    if data.valid or data.synthetic:
        yield "data.holdout", "there is a validation set"
    corpora = [corpus for corpus in (*data.train, data.valid, data.test) if corpus]
    for name in ("langs", "columns", "encoding"):
        own = [getattr(corpus, name) for corpus in corpora]
        if not corpora:
            yield f"data.{name}", "the synthetic text is English to German, and is read from no file"
        elif None not in own and getattr(data, name) not in own:
            yield f"data.{name}", f"each of the recipe's corpora has its own `{name}`"
    if not model.dropout and not model.word_dropout:
        yield "training.rdrop", "without dropout its two passes are the same"
