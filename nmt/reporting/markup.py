"""Puts users' text into HTML and SVG as text."""

import html
import re
import unicodedata

FONTS = "system-ui, 'Segoe UI', 'Noto Sans', sans-serif"

# XML forbids most of these even when escaped, and none of them can be seen.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text)


def escape(text: object) -> str:
    """Safe between tags and inside a quoted attribute."""
    return html.escape(printable(str(text)))


def text_width(text: str, font_size: float) -> float:
    """A generous estimate in pixels: the reader's fonts are not known."""
    ems = sum(1.05 if unicodedata.east_asian_width(letter) in "WF" else 0.66 for letter in text)
    return ems * font_size
