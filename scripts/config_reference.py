"""Writes docs/config.md from the typed config: python scripts/config_reference.py"""

import json
import math
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from nmt.config.presets import CALMER, LONG_SENTENCES, PRESETS, WORD_PRESETS, Preset
from nmt.config.schema import Config, Corpus, Download, Section

PAGE = Path(__file__).parent.parent / "docs" / "config.md"
INTRODUCTION = """\
# Settings

<!-- Generated from nmt/config/schema.py and nmt/config/presets.py by scripts/config_reference.py. -->

Every setting of `nmt train`. Put it in a recipe under its section, or pass it as `--set section.key=value`.
[Training](training.md#recipes) describes recipes. `null` unsets a setting whose type allows it.
"""
TYPE_NAMES = {
    int: "integer",
    float: "number",
    str: "text",
    bool: "`true`, `false`",
    NoneType: "`null`",
    Corpus: "[corpus](#corpus)",
    Download: "[download](#download)",
}
LIMITS = {
    "ge": "≥ {:,}",
    "gt": "> {:,}",
    "le": "≤ {:,}",
    "lt": "< {:,}",
    "multiple_of": "a multiple of {}",
    "max_length": "at most {}",
}


def reference() -> str:
    sections = {
        name: type(field.default) for name, field in Config.model_fields.items() if _is_section(field)
    }
    tables: dict[str, Any] = {"Top level": Config, **sections, "Corpus": Corpus, "Download": Download}
    return "\n".join([INTRODUCTION, *(_table(title, kind) for title, kind in tables.items()), _presets()])


def _is_section(field: FieldInfo) -> bool:
    return isinstance(field.default, Section)


def _table(title: str, kind: type[Section]) -> str:
    lines = [
        f"## {title}",
        "",
        f"{kind.__doc__}",
        "",
        "| Key | Values | Default | Meaning |",
        "|---|---|---|---|",
    ]
    for name, field in kind.model_fields.items():
        if not _is_section(field):
            lines.append(f"| `{name}` | {_values(field)} | {_default(field)} | {field.description} |")
    return "\n".join(lines) + "\n"


def _presets() -> str:
    return (
        "## Without a recipe\n\nA run takes its device's first row that has room for its text: `Most` "
        "counts pieces on each pair's longer side, as estimated from a sample. "
        f"Pairs of {LONG_SENTENCES} pieces or more get {CALMER:.0%} of the rate, and each 500 different "
        "characters add 1,000 to the vocabulary. "
        f"Flags override the row.\n\n{_preset_table(PRESETS)}\n"
        f"A model of [words](training.md#words-and-characters) takes its row from this table, "
        "by its pairs, and has no word dropout.\n\n"
        f"{_preset_table(WORD_PRESETS)}"
    )


def _preset_table(table: dict[str, list[Preset]]) -> str:
    header = ["Device", *(name.replace("_", " ").capitalize() for name in Preset._fields)]
    rows = [[device, *map(_cell, preset)] for device, presets in table.items() for preset in presets]
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))


def _cell(value: object) -> str:
    if value == math.inf:
        return "any"
    return f"{value:,}" if type(value) is int else str(value)


def _values(field: FieldInfo) -> str:
    limits = [
        layout.format(getattr(limit, name))
        for name, layout in LIMITS.items()
        for limit in field.metadata
        if hasattr(limit, name)
    ]
    return _type_name(field.annotation, f" ({', '.join(limits)})" if limits else "")


def _type_name(annotation: Any, limits: str = "") -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return " or ".join([_type_name(arguments[0], limits), *map(_type_name, arguments[1:])])
    if origin is Literal:
        return ", ".join(f"`{choice}`" for choice in arguments)
    if origin is Annotated:
        return _type_name(arguments[0])
    if origin in (list, tuple):
        kind = "list" if origin is list or ... in arguments else "pair"
        return f"{kind} of {_type_name(arguments[0])}{limits}"
    return TYPE_NAMES[annotation] + limits


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    plain = isinstance(field.default, str) and field.default
    return f"`{field.default if plain else json.dumps(field.default)}`"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
