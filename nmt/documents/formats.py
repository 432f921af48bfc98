"""Picks a document's format by its name. Its module has `translate(content, job) -> bytes`."""

import io
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import PurePath
from types import ModuleType
from typing import NamedTuple

from nmt.errors import UsageError
from nmt.system.extras import needs_extra
from nmt.text.lines import decode_text

MAX_DOCUMENT = 200_000_000  # bytes
MAX_TEXT = 20_000_000  # in a document that is text

# Each format's suffixes, and its module.
_FORMATS = {
    (".txt", ".text"): "plain",
    (".md", ".markdown"): "markdown",
    (".docx",): "docx.package",
    (".html", ".htm", ".xhtml"): "html",
    (".srt",): "subtitles",
    (".vtt",): "subtitles",
    (".po", ".pot"): "localization.po",
    (".xlf", ".xliff"): "localization.xliff",
}
SUFFIXES = tuple(suffix for suffixes in _FORMATS for suffix in suffixes)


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


def suffixes_like(name: str) -> tuple[str, ...] | None:
    """Those of its format."""
    return next((suffixes for suffixes in _FORMATS if PurePath(name).suffix.lower() in suffixes), None)


def format_for(name: str) -> ModuleType:
    if not (kind := suffixes_like(name)):
        raise UsageError(f"{name} is in no known format; a document's name ends in {', '.join(SUFFIXES)}")
    try:
        return import_module(f"nmt.documents.{_FORMATS[kind]}")
    except ImportError:
        raise UsageError(needs_extra(name, "documents")) from None


def translate_document(content: bytes, job: DocumentJob) -> bytes:
    translated: bytes = format_for(job.name).translate(content, job)
    return translated
