"""Recipes: YAML files of settings, the user's own or the built-in ones."""

import difflib
from pathlib import Path
from typing import Any

import yaml

from nmt.config import strict_yaml
from nmt.config.schema import Config
from nmt.config.settings import Settings, read_settings
from nmt.errors import UsageError

_PACKAGE = Path(__file__).parents[1]
FOLDER = (_PACKAGE if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent) / "configs"  # a wheel, a checkout


def built_in_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(FOLDER.glob("*.yaml"), key=lambda path: path.stem)}


def find_recipe(recipe: str | Path) -> Path:
    """A file of that name, else the built-in recipe of that name."""
    path, built_in = Path(recipe), built_in_recipes()
    if path.exists() and not path.is_dir():
        return path
    name = str(recipe).lower()
    if name in built_in:
        return built_in[name]
    if path.is_dir():
        raise UsageError(f"{recipe} is a folder, not a recipe; to resume a run there, use --out {recipe}")
    close = difflib.get_close_matches(name, built_in, n=1)
    hint = f"did you mean {close[0]}?" if close else f"those are {', '.join(built_in)}"
    raise UsageError(f"{recipe}: no such file, and no built-in recipe of that name; {hint}")


def built_in_name(path: Path) -> str | None:
    return path.stem if path in built_in_recipes().values() else None


def read_recipe(path: Path) -> Settings:
    try:
        with path.open("rb") as file:
            content = file.read(strict_yaml.MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}") from error
    root = strict_yaml.parse(content, str(path))
    if root.value is None:
        raise UsageError(f"{path} holds no settings; `nmt recipes` lists recipes to start from")
    return read_settings(root, path.parent)


def recipe_text(config: Config) -> str:
    """Every setting, as a recipe that gives `config` again."""
    return yaml.dump(config.model_dump(mode="json"), Dumper=_Dumper, sort_keys=False, allow_unicode=True)


class _Dumper(yaml.SafeDumper):
    """Quotes the text that this project's reader, or a standard one, would take for something else."""

    def represent_data(self, data: Any) -> yaml.Node:
        if isinstance(data, str) and (not data.isprintable() or data.lower() in strict_yaml.NULLS):
            return self.represent_scalar("tag:yaml.org,2002:str", data, style='"')
        return super().represent_data(data)
