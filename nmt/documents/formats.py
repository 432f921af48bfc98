"""Picks a document's format by its name. Its module has `translate(content, job) -> bytes`."""

import io
import logging
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import PurePath
from types import ModuleType
from typing import NamedTuple

from nmt.errors import UsageError
from nmt.formats.charsets import is_utf8
from nmt.formats.messages import History
from nmt.system.extras import needs_extra
from nmt.text.languages import any_language_of
from nmt.text.lines import decode_text
from nmt.translate.postprocess.checks import MEANINGS
from nmt.translate.results import Origin, Translation

log = logging.getLogger(__name__)

MAX_DOCUMENT = 200_000_000  # bytes
MAX_TEXT = 20_000_000  # in a document that is text

# Each format's suffixes, and its module.
_FORMATS: dict[tuple[str, ...], str] = {
    (".txt", ".text"): "plain",
    (".md", ".markdown"): "markdown",
    (".docx",): "docx.package",
    (".html", ".htm", ".xhtml"): "html",
    (".srt",): "subtitles",
    (".vtt",): "subtitles",
    (".po", ".pot"): "localization.po",
    (".xlf", ".xliff"): "localization.xliff",
    **{
        (suffix,): "localization.resources"
        for suffix in (".ftl", ".properties", ".xml", ".strings", ".xcstrings", ".json", ".arb")
    },
}
SUFFIXES = tuple(suffix for suffixes in _FORMATS for suffix in suffixes)

ORIGINS: dict[Origin, str] = {  # the least trusted first
    "machine": "from the model",
    "repaired": "repaired from a near match",
    "memory": "from the memory",
    "correction": "from a correction",
}
_ALIKE = {"nb": "no"}


class Doubt(NamedTuple):
    line: int | None  # in the document, if its format has lines
    text: str  # how the passage begins
    warnings: Mapping[str, str]

    @property
    def is_unreadable(self) -> bool:
        return "unreadable" in self.warnings

    @property
    def message(self) -> str:
        return "; ".join(
            f"{MEANINGS[name]} ({' '.join(detail.split())[:60]})" for name, detail in self.warnings.items()
        )


@dataclass
class Review:
    """What the reader of a translated document should know."""

    warnings: dict[str, Mapping[str, str]] = field(default_factory=dict)  # the translator's, by its line
    origins: dict[str, Origin] = field(default_factory=dict)  # likewise
    counts: Counter[Origin] = field(default_factory=Counter)  # of the document's passages
    doubts: list[Doubt] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # parts that the format's code has not translated
    is_changed: bool = False

    def texts_of(self, lines: Sequence[str], found: Iterable[Sequence[Translation]]) -> list[str]:
        """Keeps the translations' warnings and origins."""
        texts = []
        for line, (best, *_) in zip(lines, found, strict=True):
            self.warnings[line], self.origins[line] = best.warnings, best.origin
            texts.append(best.text)
        return texts

    def places(self) -> list[str]:
        """Each doubt with its place. What could not be read comes first."""
        doubts = sorted(self.doubts, key=lambda doubt: not doubt.is_unreadable)
        return list(
            dict.fromkeys(f"{f'line {d.line}, ' if d.line else ''}{d.text!r}: {d.message}" for d in doubts)
        )

    def leave_out(self, message: str) -> None:
        if message not in self.left_out:
            log.warning(message)
            self.left_out.append(message)

    @property
    def status(self) -> str:
        is_partial = self.left_out or any(doubt.is_unreadable for doubt in self.doubts)
        return "unchanged" if not self.is_changed else "partly translated" if is_partial else "translated"


@dataclass(frozen=True)
class DocumentJob:
    name: str  # the file's, for messages
    translate: Callable[[Sequence[str]], list[str]]  # lines, whose tags and placeholders are protected
    source_language: str | None = None
    target_language: str | None = None
    encoding: str | None = None  # if the user has named one
    review: Review = field(default_factory=Review)
    earlier: tuple[str, bytes] | None = None  # the name and content of a translation to be completed
    history: History = field(default_factory=dict)  # of that one; it is brought up to date

    @property
    def earlier_encoding(self) -> str | None:
        """The user names the source's, whose translation may have been written in UTF-8."""
        content = self.earlier[1] if self.earlier else b""
        return self.encoding if content.isascii() or not is_utf8(content) else None

    def other_language(self, source: str, target: str) -> str | None:
        """The end of a message, if a file's languages are not these. Regions and unknown names pass."""
        for way, named, own in ("from", source, self.source_language), ("into", target, self.target_language):
            codes = [any_language_of(name) for name in (named, own) if name]
            if len(codes) == 2 and all(codes) and len({_ALIKE.get(code or "", code) for code in codes}) == 2:
                return f"is to be translated {way} {named[:30]}, and the model translates {way} {own}"
        return None

    def leave_out_at(self, places: Sequence[str], cause: str) -> None:
        if places:
            self.review.leave_out(f"{self.name}, {places[0]}: {cause} ({len(places):,} in all)")


def text_of(content: bytes, name: str, encoding: str | None, limit: int = MAX_TEXT) -> str:
    """With its line ends and byte-order mark as they are."""
    if len(content) > limit:
        raise UsageError(f"{name} is larger than the limit of {limit:,} bytes for its format; split it")
    text = "".join(decode_text(io.BytesIO(content), name, encoding or "utf-8"))
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise UsageError(f"{name}, line {line}: not text; if it is UTF-16, give --encoding utf-16")
    return text


def suffixes_like(name: str) -> tuple[str, ...] | None:
    """Those of its format."""
    return next((suffixes for suffixes in _FORMATS if PurePath(name).suffix.lower() in suffixes), None)


def is_merged(name: str) -> bool:
    """Whether an earlier translation in its format can be completed."""
    return _FORMATS.get(suffixes_like(name) or ()) in ("localization.po", "localization.resources")


def format_for(name: str) -> ModuleType:
    if not (kind := suffixes_like(name)):
        raise UsageError(f"{name} is in no known format; a document's name ends in {', '.join(SUFFIXES)}")
    try:
        return import_module(f"nmt.documents.{_FORMATS[kind]}")
    except ImportError:
        raise UsageError(needs_extra(name, "documents")) from None


def translate_document(content: bytes, job: DocumentJob) -> bytes:
    translated: bytes = format_for(job.name).translate(content, job)
    job.review.is_changed &= translated != content
    return translated
