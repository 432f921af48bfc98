"""Picks a document's format by its name."""

from importlib import import_module
from pathlib import PurePath
from types import ModuleType

from nmt.documents.job import DocumentJob
from nmt.errors import UsageError
from nmt.system.extras import needs_extra

MAX_DOCUMENT = 200_000_000  # bytes

# Each is a module of this package.
_FORMATS = {
    "plain": (".txt", ".text"),
    "markdown": (".md", ".markdown"),
    "docx": (".docx",),
    "html": (".html", ".htm", ".xhtml"),
    "srt": (".srt",),
    "vtt": (".vtt",),
    "po": (".po", ".pot"),
    "xliff": (".xlf", ".xliff"),
}
SUFFIXES = tuple(suffix for suffixes in _FORMATS.values() for suffix in suffixes)


def format_for(name: str) -> ModuleType:
    suffix = PurePath(name).suffix.lower()
    module = next((module for module, suffixes in _FORMATS.items() if suffix in suffixes), None)
    if module is None:
        raise UsageError(f"{name} is in no known format; a document's name ends in {', '.join(SUFFIXES)}")
    try:
        return import_module(f"nmt.documents.{module}")
    except ImportError:
        raise UsageError(needs_extra(name, "documents")) from None


def translate_document(content: bytes, job: DocumentJob) -> bytes:
    translated: bytes = format_for(job.name).translate(content, job)
    return translated
