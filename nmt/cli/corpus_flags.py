"""The flags with which `train` and `clean` read corpora."""

import argparse

from nmt.config.overrides import read_overrides
from nmt.config.schema import DataConfig
from nmt.config.settings import Settings, settings_from
from nmt.config.strict_yaml import Node, wrap
from nmt.errors import UsageError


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


def check_file_count(flag: str, files: list[str], advice: str = "") -> None:
    if len(files) > 2:
        raise UsageError(
            f"--{flag} takes one or two files, not {len(files)}: {advice}each corpus has a --train of its own"
        )


def layout_settings(arguments: argparse.Namespace) -> dict[str, Node]:
    """`--columns` and `--encoding`, as `--set` would give them."""
    return {
        f"data.{name}": wrap(value, f"--{name}")
        for name in ("columns", "encoding")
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
