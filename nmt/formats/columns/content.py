"""What a column holds, told from its first cells: text, or numbers, keys, language codes or labels."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from nmt.text.languages import plain_tag

USUAL_SHARE = 0.9  # of the cells
MOST_CODES = 30  # different ones in a column of language codes
BOILERPLATE = 12  # characters with which all cells begin, as an attribution does
_KEY = re.compile(
    r"(?=[!-~]+$)(?:.*?(?:\d|_|[a-z][A-Z]|\w[./:#@\\]+\w))"  # seg-1, menu_open, fileName, a.b, addresses
    r"|\d{4}-\d\d-\d\d[T ][\d:.+Z-]+$"
)


class Content(StrEnum):
    TEXT = "text"
    LABELS = "labels"
    KEYS = "keys"
    CODES = "language codes"
    NUMBERS = "numbers"
    NOTHING = "nothing"


@dataclass(frozen=True, eq=False)
class Column:
    index: int
    name: str  # blank without a header
    cells: Sequence[str]  # the first ones
    content: Content

    @property
    def number(self) -> int:
        return self.index + 1

    @property
    def first(self) -> str:
        return next(filter(None, map(str.strip, self.cells)), "")


def has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))


def content_of(column: Sequence[str]) -> Content:
    cells = [cell.strip() for cell in column if cell.strip()]
    if not cells:
        return Content.NOTHING
    if 2 * sum(map(has_letters, cells)) < len(cells):
        return Content.NUMBERS
    distinct = set(cells)
    repeats = len(column) == 1 or len(distinct) < len(cells)
    if repeats and len(distinct) <= MOST_CODES and all(map(_is_code, distinct)):
        return Content.CODES
    if sum(len(cell) < 200 and bool(_KEY.match(cell)) for cell in cells) >= USUAL_SHARE * len(cells):
        return Content.KEYS
    return Content.LABELS if _are_labels(cells, distinct) else Content.TEXT


def _are_labels(cells: list[str], distinct: set[str]) -> bool:
    few = len(distinct) == 1 and len(cells) > 1 or 10 * len(distinct) <= len(cells)
    is_boilerplate = len(distinct) > 4 and len(os.path.commonprefix(cells)) >= BOILERPLATE
    return is_boilerplate or few and not any(cell[-1] in ".?!。" for cell in distinct)


def _is_code(cell: str) -> bool:
    """Or a language's name; but `No` and `Hi` are words."""
    return len(cell) < 20 and (len(cell) > 3 or not cell.istitle()) and bool(plain_tag(cell))


def text_columns(columns: Sequence[Column]) -> list[Column]:
    """Those that can be sides. Where fewer than two hold text, the next likeliest are added."""
    likeliest = (Content.TEXT, Content.LABELS, Content.KEYS, Content.CODES)
    for count in range(1, len(likeliest) + 1):
        if len(found := [column for column in columns if column.content in likeliest[:count]]) >= 2:
            return found
    return list(columns)


def holds_sentences(table: Sequence[Sequence[str]]) -> bool:
    """Above a list of words, a short first row may as well be data as a header."""
    columns = text_columns([Column(at, "", cells, content_of(cells)) for at, cells in enumerate(table)])
    cells = [cell for column in columns for cell in column.cells if cell]
    return 2 * sum(" " not in cell.strip() and len(cell) < 20 for cell in cells) < len(cells)
