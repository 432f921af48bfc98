"""What the user asked for: a recipe, with flags on top."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nmt.config.recipes import built_in_name, find_recipe, read_recipe
from nmt.config.schema import DataConfig
from nmt.config.settings import Settings, one_setting
from nmt.config.strict_yaml import Node, wrap
from nmt.errors import UsageError

log = logging.getLogger(__name__)

File = str | os.PathLike[str]
Files = File | Sequence[File]  # one file with both sides, or a source and a target file

# Everything that describes a recipe's own files, and so is void once `--train` names others.
RECIPE_DATA = tuple(
    f"data.{name}"
    for name in ("train", "valid", "test", "related", "synthetic", "langs", "columns", "encoding")
)
FLAG_SETTINGS = {
    "train": "data.train",
    "valid": "data.valid",
    "test": "data.test",
    "related": "data.related",
    "both_ways": "data.both_ways",
    "langs": "data.langs",
    "init": "training.init",
    "steps": "training.steps",
    "epochs": "training.epochs",
    "max_time": "training.max_time",
    "seed": "seed",
    "device": "device",
}


@dataclass(frozen=True)
class Overrides:
    recipe: Settings | None
    flags: Settings
    out: Path | None  # None: named after the languages
    built_in: str | None = None  # the recipe's name, if it is one of ours

    def applied_to(self, base: Settings) -> Settings:
        """`base`, overridden by the recipe and then by the flags."""
        if self.recipe is not None:
            base = base.overridden_by(self.recipe)
        if "data.train" in self.flags.values:
            base = base.without(*RECIPE_DATA)
        return _with_named_encoding(base.overridden_by(self.flags), self.flags)

    @property
    def given(self) -> Settings:
        return self.applied_to(Settings())

    @property
    def chooses_settings(self) -> bool:
        """Whether the rest is chosen for the data: there is no recipe, or it only describes the data."""
        return self.recipe is None or all(
            key.startswith("data.") or key == "description" for key in self.recipe.values
        )


def _with_named_encoding(settings: Settings, flags: Settings) -> Settings:
    """`--encoding utf-8` is stored with each corpus, where it can be told from the default.

    It then overrides the encoding that a file declares, as any other does.
    """
    if flags.values.get("data.encoding") != (default := DataConfig().encoding):
        return settings

    def named(corpus: Any) -> Any:
        return corpus and corpus | {"encoding": corpus.get("encoding") or default}

    values: dict[str, Any] = {
        key: named(settings.values[key]) for key in ("data.valid", "data.test") if key in settings.values
    }
    for key in filter(settings.values.get, ("data.train", "data.related")):
        values[key] = list(map(named, settings.values[key]))
    return Settings(settings.values | values, settings.origins)


def read_overrides(
    recipe: File | None, out: File | None, settings: Mapping[str, object] | None, **named: object
) -> Overrides:
    """`named` are the flags of `FLAG_SETTINGS`. They win over `settings`, which has dotted names."""
    given = [
        one_setting(key, value if isinstance(value, Node) else wrap(value, f"settings[{key!r}]"))
        for key, value in (settings or {}).items()
    ]
    given += [
        one_setting(FLAG_SETTINGS[name], wrap(value, f"--{name.replace('_', '-')}"))
        for name, value in named.items()
        if value is not None
    ]
    flags = Settings()
    for setting in given:  # not `overridden_by`: length limits on one command line hold together
        for key in setting.values.keys() & flags.values.keys():
            if flags.values[key] != setting.values[key]:
                log.warning(f"{flags.origins[key]} is ignored: {setting.origins[key]} also sets {key}")
        flags = Settings(flags.values | setting.values, flags.origins | setting.origins)
    if out == "":
        raise UsageError("--out is empty; name a folder")
    folder = None if out is None else Path(os.path.expanduser(out))
    if recipe is None:
        return Overrides(None, flags, folder)
    path = find_recipe(os.fspath(recipe))
    return Overrides(read_recipe(path), flags, folder or Path("runs", path.stem), built_in_name(path))
