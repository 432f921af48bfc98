"""The flags that commands share: those for translating, and those for reading corpora."""

import argparse
from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from nmt.config.overrides import read_overrides
from nmt.config.schema import DataConfig
from nmt.config.settings import Settings, settings_from
from nmt.config.strict_yaml import Node, wrap
from nmt.errors import UsageError
from nmt.search.options import SearchOptions
from nmt.translate.options import TranslateOptions, flag

WITHOUT_FLAG = ("attention", "first_line", "encoding", "corrections")
OPTIONS = [name for name in TranslateOptions.model_fields if name not in WITHOUT_FLAG]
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


def add_reading_arguments(group: argparse._ActionsContainer) -> None:
    group.add_argument(
        "--train",
        nargs="+",
        action="append",
        metavar="FILE",
        help="a source and a target file; one file with both, such as CSV, xlsx, TMX or PO; "
        "or a folder or archive; may be repeated",
    )
    group.add_argument("--langs", nargs=2, metavar=("SRC", "TGT"), help="languages, or column names")
    group.add_argument(
        "--columns", nargs=2, metavar=("SRC", "TGT"), help="column numbers, from 1; 1,3 joins two"
    )
    group.add_argument("--encoding", metavar="NAME", help="of text files (default: utf-8)")
    group.add_argument(
        "--keep-mt", action="store_true", default=None, help="keep units marked as machine translations"
    )


def check_file_count(flag: str, files: list[str], advice: str = "") -> None:
    if len(files) > 2:
        raise UsageError(
            f"--{flag} takes one or two files, not {len(files)}: {advice}each corpus has a --train of its own"
        )


def layout_settings(arguments: argparse.Namespace) -> dict[str, Node]:
    """As `--set` would give them."""
    return {
        f"data.{name}": wrap(value, flag(name))
        for name in ("columns", "encoding", "keep_mt")
        if (value := getattr(arguments, name)) is not None
    }


def asked_columns(arguments: argparse.Namespace) -> tuple[int | str, int | str] | None:
    if not arguments.columns:
        return None
    return settings_from({"data": {"columns": arguments.columns}}, "--columns").config().data.columns


def data_config(arguments: argparse.Namespace) -> DataConfig:
    if not arguments.train:
        raise UsageError("nothing to read: give --train SOURCE TARGET, or one file with both")
    for files in arguments.train:
        check_file_count("train", files)
    settings = layout_settings(arguments)
    asked = read_overrides(None, None, settings, train=arguments.train, langs=arguments.langs)
    return asked.applied_to(Settings()).config().data
