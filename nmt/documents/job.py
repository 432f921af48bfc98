"""What every format is given. Its module has `translate(content: bytes, job: DocumentJob) -> bytes`."""

import io
from collections.abc import Callable, Sequence
from typing import NamedTuple

from nmt.errors import UsageError
from nmt.text.lines import decode_text

MAX_TEXT = 20_000_000  # bytes in a document that is text


class DocumentJob(NamedTuple):
    name: str  # the file's, for messages
    translate: Callable[[Sequence[str]], list[str]]  # lines, whose tags and placeholders are protected
    source_language: str | None = None
    target_language: str | None = None
    encoding: str | None = None  # if the user has named one


def text_of(content: bytes, job: DocumentJob, limit: int = MAX_TEXT) -> str:
    """With its line ends and byte-order mark as they are."""
    if len(content) > limit:
        raise UsageError(f"{job.name} is larger than the limit of {limit:,} bytes for its format; split it")
    text = "".join(decode_text(io.BytesIO(content), job.name, job.encoding or "utf-8"))
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise UsageError(f"{job.name}, line {line}: not text; if it is UTF-16, give --encoding utf-16")
    return text
