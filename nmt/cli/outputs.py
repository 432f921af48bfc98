"""The one way in which a command writes a file. It never writes over what it reads."""

import argparse
import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from nmt.cli.streams import STANDARD_STREAM, is_stream
from nmt.errors import UsageError
from nmt.storage.card import whole_folder
from nmt.system.files import keep_mode, replacing
from nmt.text.languages import in_other_languages
from nmt.text.lines import COMPRESSED

# The arguments that name what a command reads, whichever command it is.
MODELS, FILES = ("model", "models", "runs"), ("input", "src", "tgt", "glossary", "memory", "exclude")


def refuse_inputs(
    flag: str, name: str | Path, arguments: argparse.Namespace, more: Iterable[Path] = ()
) -> None:
    """Also by a link, and anything inside a model, a run or a folder of text that is read."""
    target = Path(os.path.realpath(name))
    for read in (*_inputs(arguments), *more):
        with suppress(OSError):  # what is missing cannot be lost
            if os.path.samestat(target.stat(), read.stat() if read else os.fstat(0)):
                raise UsageError(f"{flag} {name} is also an input, {read or 'standard input'}; name another")
        if read and read.is_dir() and target.is_relative_to(read.resolve()):
            raise UsageError(f"{flag} {name} is inside {read}, which this command reads; name another place")


def _inputs(arguments: argparse.Namespace) -> Iterator[Path | None]:
    """None is standard input."""
    for key in (*MODELS, *FILES):
        value = getattr(arguments, key, None) or []
        for path in map(Path, value if isinstance(value, list) else [value]):
            yield None if str(path) == STANDARD_STREAM else path
            if key in MODELS:
                yield whole_folder(path)
            elif key == "memory" and path.is_file():  # one name may mean two files
                yield from in_other_languages(path)


@contextmanager
def open_output(
    name: str,
    arguments: argparse.Namespace,
    flag: str = "-o",
    more: Iterable[Path] = (),
    may_replace: bool = True,
) -> Iterator[TextIO]:
    """Standard output, a device or pipe as it is, or a file that appears only once it is whole.

    A file is packed as its suffix says, is written through a link, and keeps the old one's permissions.
    `more` are inputs that no argument names. What a person may have edited is replaced only by --force.
    """
    path = Path(name)
    if name == STANDARD_STREAM:
        yield sys.stdout
    elif is_stream(name):
        with path.open("a", encoding="utf-8", newline="\n") as stream:
            yield stream
    else:
        refuse_inputs(flag, name, arguments, more)
        if not (may_replace or arguments.force) and path.is_file() and path.stat().st_size:
            raise UsageError(
                f"{flag} {name} exists, and may have been edited; name another file, or give --force"
            )
        with replacing(target := _writable_target(path)) as file:
            keep_mode(target, file.name)
            if pack := COMPRESSED.get(path.suffix.lower()):
                with pack(file, "wt", encoding="utf-8", newline="\n") as stream:
                    yield stream
            else:
                stream = io.TextIOWrapper(file, encoding="utf-8", newline="\n")
                yield stream
                stream.detach()


def _writable_target(path: Path) -> Path:
    target = path.resolve()
    if target.is_dir():
        raise UsageError(f"cannot write {path}: it is a folder")
    if not target.parent.is_dir():
        raise UsageError(f"cannot write {path}: there is no folder {path.parent}")
    if not os.access(target.parent, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
        raise UsageError(f"cannot write {path}: permission denied")
    return target
