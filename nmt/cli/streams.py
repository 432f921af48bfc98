"""What the commands share: their input, their output and the machine that they use."""

import argparse
import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO, TypeVar

from pydantic import ValidationError
from tqdm import tqdm

from nmt.config.schema import DataConfig, SpeedConfig
from nmt.errors import UsageError
from nmt.system.files import keep_mode, replacing
from nmt.system.threads import set_cpu_threads
from nmt.text.lines import COMPRESSED, decode_lines, read_lines

STANDARD_STREAM = "-"

Item = TypeVar("Item")


def add_machine_arguments(
    parser: argparse._ActionsContainer, encoded: str = "Of the input; output is UTF-8."
) -> None:
    parser.add_argument("--encoding", default=DataConfig().encoding, help=encoded)
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N.")
    parser.add_argument("--threads", type=int, metavar="N", help="CPU threads; else all cores.")


def use_threads(threads: int | None) -> None:
    if threads is not None:
        try:
            SpeedConfig(threads=threads)
        except ValidationError as error:
            raise UsageError(f"--threads {threads}: {error.errors()[0]['msg'].lower()}") from None
        set_cpu_threads(threads)


def open_lines(name: str, encoding: str) -> Iterator[str]:
    if name != STANDARD_STREAM:
        return read_lines(name, encoding)
    return decode_lines(_standard_input(), "standard input", encoding)


def _standard_input() -> BinaryIO:
    """Unbuffered, because Python cannot exit while a thread waits on the buffered reader."""
    if sys.stdin is None:
        raise UsageError("standard input is closed; name an input file")
    return getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)


def count_lines(name: str, encoding: str) -> int | None:
    """Reads a file through, so that bad bytes show before any work. None for what can be read only once."""
    if name != STANDARD_STREAM:
        return None if is_stream(name) else sum(1 for _ in open_lines(name, encoding))
    stream = _standard_input()
    if not stream.seekable() or stream.isatty():
        return None
    start = stream.tell()
    count = sum(1 for _ in open_lines(name, encoding))
    stream.seek(start)
    return count


def with_progress(items: Iterable[Item], total: int | None, output: str) -> Iterable[Item]:
    """A bar on a terminal, for input of known length, unless the results are going to that terminal."""
    if total is None or not sys.stderr.isatty() or (output == STANDARD_STREAM and sys.stdout.isatty()):
        return items
    return tqdm(items, total=total, unit=" lines", smoothing=0, leave=False)


@contextmanager
def open_output(name: str) -> Iterator[TextIO]:
    """Standard output, a device or pipe as it is, or a file that appears only once it is whole.

    A file is packed as its suffix says, is written through a link, and keeps the old one's permissions.
    """
    path = Path(name)
    if name == STANDARD_STREAM:
        yield sys.stdout
    elif is_stream(name):
        with path.open("a", encoding="utf-8", newline="\n") as stream:
            yield stream
    else:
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


def is_stream(name: str) -> bool:
    """A device or a pipe, or a name such as /dev/stdout, which may lead to a file that the shell has open."""
    path = Path(name)
    special = path.exists() and not path.is_file() and not path.is_dir()
    return special or name.startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/"))
