"""Keeps stored runs and models as they were, while defaults and built-in recipes change.

`configs/release1.json` is the baseline of release 1, whose runs did not store their own. A new setting
gets a line there too: the value at which nmt behaves as it did without that setting.
"""

from collections.abc import Mapping
from typing import Any

from nmt.config.overrides import Overrides
from nmt.config.recipes import FOLDER
from nmt.config.schema import Config, Section
from nmt.config.settings import all_values, nest


class Baseline(Section):
    """What a run took from nmt itself when it began. Settings have dotted names."""

    defaults: dict[str, Any]
    recipes: dict[str, dict[str, Any]]  # built-in ones, by name


RELEASE_1 = Baseline.model_validate_json((FOLDER / "release1.json").read_bytes())


def current_baseline(overrides: Overrides, chosen: Mapping[str, object]) -> Baseline:
    """`chosen` are the defaults that depend on the run's text."""
    name, recipe, defaults = overrides.built_in, overrides.recipe, {**all_values(Config()), **chosen}
    return Baseline(defaults=defaults, recipes={name: recipe.values} if name and recipe else {})


def upgraded(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Stored sections of settings, in which each absent key means release 1's behaviour."""
    absent = nest(RELEASE_1.defaults)
    return {
        name: absent[name] | value
        if isinstance(value, dict) and isinstance(absent.get(name), dict)
        else value
        for name, value in stored.items()
    }
