"""What every format is given. Its module has `translate(content: bytes, job: DocumentJob) -> bytes`."""

from collections.abc import Callable, Sequence
from typing import NamedTuple


class DocumentJob(NamedTuple):
    name: str  # the file's, for messages
    translate: Callable[[Sequence[str]], list[str]]  # lines, whose tags and placeholders are protected
    source_language: str | None = None
    target_language: str | None = None
