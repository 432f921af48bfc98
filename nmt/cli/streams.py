"""What the commands share: their input, and the machine that they use."""

import argparse
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, TypeVar

from pydantic import ValidationError
from tqdm import tqdm

from nmt.config.schema import DataConfig, SpeedConfig
from nmt.errors import UsageError
from nmt.system.threads import set_cpu_threads
from nmt.text.lines import decode_lines, read_lines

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


def is_stream(name: str) -> bool:
    """A device or a pipe, or a name such as /dev/stdout, which may lead to a file that the shell has open."""
    path = Path(name)
    special = path.exists() and not path.is_file() and not path.is_dir()
    return special or name.startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/"))
