"""Layers of settings, from a recipe, flags or presets, and the typed config that they add up to."""

import difflib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import ValidationError

from nmt.config.schema import Column, Config, Corpus, Download, ModelConfig, Section
from nmt.config.strict_yaml import Node, fold, wrap
from nmt.errors import UsageError

LENGTH_LIMITS = ("training.steps", "training.epochs", "training.max_time")
PATH_SETTINGS = ("vocab.model", "vocab.target_model", "training.init")
SHAPE = tuple(f"model.{name}" for name in ModelConfig.model_fields if name not in ("dropout", "word_dropout"))
UNITS = ("vocab.source_units", "vocab.target_units")
SECONDS_IN = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}


class UnknownSetting(UsageError):
    """A slip in a recipe, but in a stored file the sign of a newer nmt."""


@dataclass(frozen=True)
class Settings:
    """Some settings by dotted name, such as `model.width`, and where each was written."""

    values: dict[str, Any] = field(default_factory=dict)
    origins: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, values: Mapping[str, Any], origin: str) -> "Settings":
        """Values that nmt itself has chosen, and so need no reading."""
        return cls(dict(values), dict.fromkeys(values, origin))

    def overridden_by(self, upper: "Settings") -> "Settings":
        """These settings overridden by `upper`. A length limit there replaces all of the limits here."""
        has_limit = any(upper.values.get(key) is not None for key in LENGTH_LIMITS)
        lower = self.without(*upper.values, *(LENGTH_LIMITS if has_limit else ()))
        return Settings(lower.values | upper.values, lower.origins | upper.origins)

    def without(self, *keys: str) -> "Settings":
        inside = tuple(f"{key}." for key in keys)
        return Settings(
            {key: value for key, value in self.values.items() if key not in keys},
            {key: where for key, where in self.origins.items() if not f"{key}.".startswith(inside)},
        )

    def only(self, *keys: str) -> "Settings":
        return self.without(*(key for key in self.values if key not in keys))

    def under(self, *sections: str) -> "Settings":
        return self.only(*(key for key in self.values if key.partition(".")[0] in sections))

    def config(self) -> Config:
        try:
            return Config.model_validate(nest(self.values))
        except ValidationError as error:
            raise UsageError(self._explain(error)) from None

    def _explain(self, error: ValidationError) -> str:
        problem = max(error.errors(), key=lambda found: len(found["loc"]) * (found["type"] != "string_type"))
        # pydantic puts the name of a union's member in the path.
        key = ".".join(str(part) for part in problem["loc"] if part not in ("str", Download.__name__))
        cause = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
        if problem["type"] == "value_error":  # about several settings at once
            named = [name for name in self.values if name.startswith(key) and name.split(".")[-1] in cause]
            return f"{self.origins[named[-1]]}: {cause}" if named else cause
        known = key
        while known and known not in self.origins:
            known = known.rpartition(".")[0]
        where = self.origins.get(known, "settings")
        if problem["type"] == "missing" and key.rpartition(".")[2].isdigit():
            return f"{where}: {known} needs two values, for the source and the target"
        if problem["type"] == "missing":
            return f"{where}: {key} is missing"
        value = "empty" if problem["input"] is None else f"{problem['input']!r:.80}"
        return f"{where}: {key} is {value}: {cause[0].lower()}{cause[1:]}"


def read_settings(root: Node, folder: Path) -> Settings:
    """Checks names and spells out shorthand. Relative paths start from `folder`."""
    reader = _SettingsReader(folder)
    values = reader.section(root, Config, "")
    return Settings(flatten(values), reader.origins)


def one_setting(key: str, value: Node) -> Settings:
    for part in reversed(key.split(".")):
        value = Node({fold(part): value}, value.where)
    return read_settings(value, Path())


def settings_from(values: Mapping[str, object], where: str) -> Settings:
    return read_settings(wrap(values, where), Path())


def flatten(nested: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in nested.items():
        is_section = _is_section(Config.model_fields[name].annotation)
        flat |= {f"{name}.{key}": item for key, item in value.items()} if is_section else {name: value}
    return flat


def nest(flat: Mapping[str, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for key, value in flat.items():
        section, _, name = key.rpartition(".")
        (nested.setdefault(section, {}) if section else nested)[name] = value
    return nested


def all_values(config: Config) -> dict[str, Any]:
    return flatten(config.model_dump(mode="json"))


class _SettingsReader:
    """Walks a tree of values beside the config's types."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.origins: dict[str, str] = {}

    def section(self, node: Node, kind: type[Section], path: str) -> dict[str, Any]:
        if node.value is None:
            return {}
        if not isinstance(node.value, dict):
            raise UsageError(
                f"{node.where}: {path or 'a recipe'} must hold `key: value` settings, "
                f"such as {', '.join(list(kind.model_fields)[:4])}"
            )
        values = {}
        for name, item in node.value.items():
            key = f"{path}.{name}" if path else name
            if name not in kind.model_fields:
                raise UnknownSetting(
                    f"{item.where}: unknown setting `{key:.80}`; {_suggestion(name, kind, path)}"
                )
            values[name] = self.value(item, kind.model_fields[name].annotation, key)
        return values

    def value(self, node: Node, annotation: Any, key: str) -> Any:
        self.origins[key] = node.where
        kinds = _members(annotation)
        if _is_section(annotation):
            return self.section(node, annotation, key)
        if node.value is None:
            return None
        if annotation == list[Corpus]:
            return self.items(_corpora(node), Corpus | None, key)
        if Corpus in kinds:
            return self.section(node if _is_corpus(node) else Node({"files": node}, node.where), Corpus, key)
        if annotation == list[str | Download]:
            return self.items(node.value if isinstance(node.value, list) else [node], str | Download, key)
        if isinstance(node.value, list | dict):
            return self.collection(node, annotation, key)
        if not isinstance(node.value, str):
            return node.value
        if Download in kinds or key in PATH_SETTINGS:
            return self.path(node)
        return _scalar(node, kinds, key)

    def collection(self, node: Node, annotation: Any, key: str) -> Any:
        kinds = _members(annotation)
        if isinstance(node.value, dict):
            if Download in kinds:
                return self.section(node, Download, key)
            raise UsageError(f"{node.where}: {key} cannot be a section")
        if get_origin(kinds[0]) is tuple:
            return self.items(node.value, get_args(kinds[0])[0], key)
        if annotation == Column:
            return [item.value for item in node.value]
        raise UsageError(f"{node.where}: {key} cannot be a list")

    def items(self, nodes: list[Node], annotation: Any, key: str) -> list[Any]:
        return [self.value(node, annotation, f"{key}.{index}") for index, node in enumerate(nodes)]

    def path(self, node: Node) -> str:
        if re.match(r"https?://", node.value):
            raise UsageError(f"{node.where}: a file to download is written {{url: ..., sha256: ...}}")
        if not node.value or "\0" in node.value:
            raise UsageError(f"{node.where}: {node.value!r} is no file name")
        return os.path.abspath(self.folder / os.path.expanduser(node.value))


def _scalar(node: Node, kinds: tuple[Any, ...], key: str) -> Any:
    """The spellings that pydantic does not know. It converts and checks the rest."""
    text, word = node.value, node.value.strip().lower()
    if get_origin(kinds[0]) is Literal or key == "device":
        return word
    if get_origin(kinds[0]) is tuple and word != "none":
        is_joined = key.endswith("columns") and re.fullmatch(r"[\d,]*\d +\d[\d,]*", word)  # as in `1,3 2`
        return (text if is_joined else text.replace(",", " ")).split()
    if word == "none" and NoneType in kinds and str not in kinds:
        return None
    if key == "training.max_time":
        time = re.fullmatch(r"(\d*\.?\d+(?:e[+-]?\d+)?) *([a-z]*)", word)
        if not time or time[2] not in SECONDS_IN:
            raise UsageError(f"{node.where}: {key} is {text!r:.80}: write a time as 90, 90s, 10m, 2h or 7d")
        return float(time[1]) * SECONDS_IN[time[2]]
    if int in kinds and re.fullmatch(r"\d+(\.\d+)?e\+?\d\d?", word):
        return float(word)
    return text


def _corpora(node: Node) -> list[Node]:
    """`train` is a list of corpora, or one corpus: a plain list of files is a source and its target."""
    several = isinstance(node.value, list) and (
        not node.value or any(isinstance(item.value, list) or _is_corpus(item) for item in node.value)
    )
    return node.value if several else [node]


def _is_corpus(node: Node) -> bool:
    return isinstance(node.value, dict) and not node.value.keys() & Download.model_fields.keys()


def _is_section(annotation: Any) -> bool:
    return get_origin(annotation) is None and isinstance(annotation, type) and issubclass(annotation, Section)


def _members(annotation: Any) -> tuple[Any, ...]:
    members = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    return tuple(get_args(member)[0] if get_origin(member) is Annotated else member for member in members)


def _suggestion(name: str, kind: type[Section], path: str) -> str:
    """The likeliest key that was meant, be it misspelt or in the wrong section."""
    here = {key: f"{path}.{key}" if path else key for key in kind.model_fields}
    anywhere = {key.rpartition(".")[2]: key for key in all_values(Config())}
    name = name[:80]
    if "." in name:
        return "in a recipe, indent a setting under its section"
    for candidates, cutoff in ((here, 0.85), (anywhere, 0.85), (here, 0.6), (anywhere, 0.7)):
        if close := difflib.get_close_matches(name, candidates, n=1, cutoff=cutoff):
            return f"did you mean `{candidates[close[0]]}`?"
    return f"{path or 'a recipe'} has {', '.join(here)}"
