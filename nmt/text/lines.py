"""Text files as streams of lines.

LF or CRLF ends a line, and nothing else does, so a stray CR or U+2028 cannot misalign two files.
Only a file with no LF at all is split at CR.
"""

import bz2
import codecs
import gzip
import lzma
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from itertools import chain, repeat
from pathlib import Path
from typing import IO, Any, BinaryIO, Protocol

from nmt.errors import UsageError

MAX_LINE = 1_000_000  # characters
MAX_WHOLE = 100_000_000  # characters in a file that is read at once
READ_SIZE = 1 << 16  # bytes; below MAX_LINE, so only a line that spans reads can pass the limit
MAX_TEXT_RATIO = 1100  # of unpacked to packed bytes, above all that gzip can reach
FREE_TEXT = 10_000_000  # bytes more that any file may unpack to
COMPRESSED: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_SURROGATE = re.compile("[\ud800-\udfff]")
_ACTS_ON_TERMINAL = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


class InputFile(Protocol):
    """A path, or a member of an archive. As a string, it is how messages name it."""

    @property
    def name(self) -> str: ...

    def open(self, mode: Any, /) -> AbstractContextManager[IO[Any]]: ...

    def __hash__(self) -> int: ...


def read_lines(path: str | InputFile, encoding: str = "utf-8") -> Iterator[str]:
    """The lines of a plain or compressed file, without line ends or a byte-order mark."""
    return chain.from_iterable(_file_blocks(path, encoding))


def decode_lines(stream: BinaryIO, name: str, encoding: str = "utf-8") -> Iterator[str]:
    """The lines of an open stream, each as soon as it has arrived. `name` is for messages."""
    return chain.from_iterable(_stream_blocks(stream, name, encoding))


def decode_text(stream: BinaryIO, name: str, encoding: str) -> Iterator[str]:
    """The text of each read. Bad bytes are a `UsageError` that names their line."""
    try:
        "a".encode(encoding)  # also refuses codecs that are not for text, such as hex
        decoder = codecs.getincrementaldecoder(encoding)()
    except (LookupError, ValueError):
        examples = "utf-8, utf-16, cp1252 and gb18030"
        raise UsageError(f"--encoding {encoding} is unknown; examples are {examples}") from None
    read = getattr(stream, "read1", stream.read)  # read1 does not wait for a pipe to fill
    number, at_end = 1, False
    while not at_end:
        data = read(READ_SIZE)
        at_end = not data
        state = decoder.getstate()
        try:
            text = decoder.decode(data, at_end)
        except UnicodeError:
            decoder.setstate(state)
            with suppress(UnicodeError):  # again byte by byte, to find the line
                for index in range(len(data)):
                    number += decoder.decode(data[index : index + 1]).count("\n")
            raise _not_text(name, number, encoding) from None
        number += text.count("\n")
        yield text


@contextmanager
def open_bytes(path: str | InputFile) -> Iterator[BinaryIO]:
    """Opens a file, unpacked as its suffix says. A failure to read it is a `UsageError`."""
    with _opened(path) as (_, stream):
        yield stream


@contextmanager
def _opened(path: str | InputFile) -> Iterator[tuple[IO[bytes], BinaryIO]]:
    """As it is stored, and unpacked."""
    file = Path(path) if isinstance(path, str) else path
    unpack = COMPRESSED.get(Path(file.name).suffix.lower(), nullcontext)
    try:
        with file.open("rb") as stored, unpack(stored) as stream:
            yield stored, stream
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise UsageError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


def read_text(path: InputFile, encoding: str) -> str:
    """For a format that cannot be read as a stream."""
    parts, size = [], 0
    with open_bytes(path) as stream:
        for text in decode_text(stream, str(path), encoding):
            parts.append(text)
            if (size := size + len(text)) > MAX_WHOLE:
                raise UsageError(
                    f"{path} is longer than the limit of {MAX_WHOLE:,} characters for its format; split it"
                )
    return "".join(parts).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def checked_lines(lines: Iterable[str], what: str, first: int = 1, surrogates: bool = False) -> Iterator[str]:
    """A caller's lines, among which a data frame's empty cell may be None or NaN."""
    for number, line in enumerate(lines, first):
        if not isinstance(line, str):
            raise UsageError(f"{what}, line {number}: {line!r:.40} is {type(line).__name__}, not text")
        if not (surrogates or line.isascii()) and (half := _SURROGATE.search(line)):
            raise UsageError(
                f"{what}, line {number}: {half[0]!a} is no character; the text was decoded wrongly"
            )
        yield line


def escaped(text: str) -> str:
    """For showing a user's text: control characters are spelled out, and joiners and the like stay."""
    return _ACTS_ON_TERMINAL.sub(lambda match: ascii(match[0])[1:-1], text)


def _file_blocks(path: str | InputFile, encoding: str) -> Iterator[list[str]]:
    with _opened(path) as (stored, stream):
        is_metered = stream is not stored and stored.seekable()  # a pipe cannot tell its position
        for lines in _stream_blocks(stream, str(path), encoding):
            if is_metered and stream.tell() > FREE_TEXT + MAX_TEXT_RATIO * stored.tell():
                raise UsageError(
                    f"{path} unpacks to more than the limit of {MAX_TEXT_RATIO:,} times its size; "
                    "if it is sound, unpack it first"
                )
            yield lines


def _stream_blocks(stream: BinaryIO, name: str, encoding: str) -> Iterator[list[str]]:
    """The whole lines that each read completes."""
    line_end, unfinished, count = "\n", "", 0
    for arrived, at_end in chain(zip(decode_text(stream, name, encoding), repeat(False)), [("", True)]):
        text = unfinished + arrived
        if count == 0:
            text = text.removeprefix("\ufeff")
            if "\0" in text.partition("\n")[0]:
                raise _not_text(name, 1, encoding)
            if "\n" not in text and (at_end or len(text) > MAX_LINE):
                line_end = "\r"
        *lines, unfinished = text.split(line_end)
        if len(lines[0] if lines else unfinished) > MAX_LINE:
            raise UsageError(
                f"{name}, line {count + 1}: longer than the limit of {MAX_LINE:,} characters; "
                "put one sentence on each line"
            )
        if at_end and unfinished:
            lines.append(unfinished)
        if "\r" in text or "\ufeff" in text:  # joined files have byte-order marks further down
            lines = [line.rstrip("\r").removeprefix("\ufeff") for line in lines]
        count += len(lines)
        yield lines


def _not_text(name: str, number: int, encoding: str) -> UsageError:
    return UsageError(
        f"{name}, line {number}: not {encoding} text; "
        "name its encoding with --encoding (such as utf-16 or cp1252)"
    )
