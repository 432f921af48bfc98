"""Puts users' text into HTML and SVG as text."""

import html
import re
import unicodedata
from collections.abc import Iterable, Sequence

FONTS = "system-ui, 'Segoe UI', 'Noto Sans', sans-serif"
COLOURS = 8  # in report.css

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


def table(header: Sequence[str], rows: Iterable[Sequence[str]], style: str) -> str:
    """The cells are HTML already. Each row's first cell is its heading."""
    head = "".join(f'<th scope="col">{cell}</th>' for cell in header)
    body = "\n".join(
        f'<tr><th scope="row">{first}</th>{"".join(f"<td>{cell}</td>" for cell in rest)}</tr>'
        for first, *rest in rows
    )
    return f'<div class="scroll"><table class="{style}"><thead><tr>{head}</tr></thead>\n{body}</table></div>'


def run_style(index: int) -> str:
    """The CSS classes that tell one run from the others."""
    return f"colour-{index % COLOURS}{' dashed' * (index // COLOURS % 2)}"


def run_label(index: int, name: str) -> str:
    return f'<span class="run {run_style(index)}"><bdi>{escape(name)}</bdi></span>'
