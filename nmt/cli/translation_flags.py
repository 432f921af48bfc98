"""The flags of every command that translates, from the one definition of the options."""

import argparse
from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from nmt.search.options import SearchOptions
from nmt.translate.options import TranslateOptions, flag

OPTIONS = [
    name for name in TranslateOptions.model_fields if name not in ("attention", "first_line", "encoding")
]
PLACEHOLDERS = {int: "N", float: "X", Path: "FILE", str: "TEXT"}


def add_translation_flags(parser: argparse.ArgumentParser, but: Collection[str] = ("n_best",)) -> None:
    """Only `nmt translate` lists the finer points of the search in its help."""
    search, text = (
        parser.add_argument_group("search", "All of `nmt translate`'s." if but else None),
        parser.add_argument_group("text"),
    )
    search.add_argument("--fast", action="store_true", help="Trade a little quality for speed, on the CPU.")
    for name in (name for name in OPTIONS if name not in but):
        field = TranslateOptions.model_fields[name]
        group = search if name in SearchOptions.model_fields else text
        kind: Any = (*get_args(field.annotation), field.annotation)[0]
        is_listed = not but or group is text or name == "beam"
        described = field.description if is_listed else argparse.SUPPRESS
        if kind is bool:
            group.add_argument(flag(name), action="store_true", default=None, help=described)
        elif get_origin(kind) is Literal:
            group.add_argument(flag(name), choices=get_args(kind), help=described)
        else:
            action = "append" if get_origin(field.annotation) is list else "store"
            group.add_argument(
                flag(name), action=action, type=kind, metavar=PLACEHOLDERS[kind], help=described
            )


def asked_options(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name in OPTIONS if (value := getattr(arguments, name, None)) is not None}
