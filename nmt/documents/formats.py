"""Picks a document's format by its name."""

from importlib import import_module
from pathlib import PurePath
from types import ModuleType

from nmt.documents.job import DocumentJob
from nmt.errors import UsageError
from nmt.system.extras import needs_extra

MAX_DOCUMENT = 200_000_000  # bytes

_FORMATS = {
    **dict.fromkeys((".txt", ".text"), "plain"),
    **dict.fromkeys((".md", ".markdown"), "markdown"),
    ".docx": "docx",
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    ".srt": "srt",
    ".vtt": "vtt",
    **dict.fromkeys((".po", ".pot"), "po"),
    **dict.fromkeys((".xlf", ".xliff"), "xliff"),
}
SUFFIXES = tuple(_FORMATS)
# Any other format is translated by the module of its own name.
_MODULES = {
    "docx": "docx.package",
    "srt": "subtitles",
    "vtt": "subtitles",
    "po": "localization.po",
    "xliff": "localization.xliff",
}


def format_name(name: str) -> str | None:
    return _FORMATS.get(PurePath(name).suffix.lower())


def format_for(name: str) -> ModuleType:
    if not (kind := format_name(name)):
        raise UsageError(f"{name} is in no known format; a document's name ends in {', '.join(SUFFIXES)}")
    try:
        return import_module(f"nmt.documents.{_MODULES.get(kind, kind)}")
    except ImportError:
        raise UsageError(needs_extra(name, "documents")) from None


def translate_document(content: bytes, job: DocumentJob) -> bytes:
    translated: bytes = format_for(job.name).translate(content, job)
    return translated
