"""What a file says of its own encoding."""

import codecs
import re
from contextlib import suppress

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def marked_encoding(content: bytes) -> str | None:
    """By its byte-order mark, which decoding then leaves in the text."""
    return next((name for mark, name in _MARKS.items() if content.startswith(mark)), None)


def declared_encoding(declaration: re.Pattern[str], content: bytes) -> str | None:
    """As a browser does, this passes over an unknown name, and one that could not have been read so."""
    found = declaration.search(content.decode("latin-1"))
    with suppress(LookupError, ValueError):
        if found and "<a".encode(found[1]) == b"<a":
            return codecs.lookup(found[1]).name
    return None


def is_utf8(content: bytes) -> bool:
    return content.decode(errors="ignore").encode() == content
