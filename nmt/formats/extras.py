"""The libraries of the `tables` extra, which are imported only for a file that needs one."""

from importlib import import_module
from typing import Any

from nmt.errors import UsageError
from nmt.system.extras import needs_extra
from nmt.text.lines import InputFile


class MissingExtra(UsageError):
    """Unlike a damaged file in a folder, this stops the command."""


def import_extra(module: str, path: InputFile) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise MissingExtra(needs_extra(f"reading {path}", "tables") + ". Or save the file as CSV") from None
