"""What a column holds, told from its first cells: text, or numbers, keys, language codes or labels."""

import os
import re
from collections.abc import Sequence
from enum import StrEnum

import regex

from nmt.text.language_codes import usual_script
from nmt.text.languages import plain_tag

USUAL_SHARE = 0.9  # of the cells
MOST_CODES = 30  # different ones in a column of language codes
BOILERPLATE = 12  # characters with which all cells begin, as an attribution does
_SCRIPTS = {"hans": "Han", "hant": "Han", "jpan": r"Han}\p{Hiragana}\p{Katakana", "kore": "Hangul"}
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
    few = len(distinct) == 1 and len(cells) > 1 or 10 * len(distinct) <= len(cells)
    if few and not any(cell[-1] in ".?!。" for cell in distinct):
        return Content.LABELS
    is_boilerplate = len(distinct) > 4 and len(os.path.commonprefix(cells)) >= BOILERPLATE
    return Content.LABELS if is_boilerplate else Content.TEXT


def _is_code(cell: str) -> bool:
    """Or a language's name; but `No` and `Hi` are words."""
    return len(cell) < 20 and (len(cell) > 3 or not cell.istitle()) and bool(plain_tag(cell))


def text_columns(contents: Sequence[Content]) -> list[int]:
    """The columns that can be sides. Where fewer than two hold text, the next likeliest are added."""
    order = list(Content)
    for worst in (Content.TEXT, Content.LABELS, Content.KEYS, Content.CODES):
        found = [at for at, content in enumerate(contents) if order.index(content) <= order.index(worst)]
        if len(found) >= 2:
            return found
    return list(range(len(contents)))


def is_word_list(columns: Sequence[Sequence[str]]) -> bool:
    """Then a short first row may as well be data as a header."""
    cells = [cell for column in columns for cell in column if cell]
    return 2 * sum(" " not in cell.strip() and len(cell) < 20 for cell in cells) >= len(cells)


def reversed_by_script(texts: Sequence[str], wanted: Sequence[str]) -> bool | None:
    """Whether two texts have the wanted languages' scripts, but crossed. None if that tells nothing."""
    if all(text.isascii() or _is_written_in(text, "latn") for text in texts):
        return None
    scripts = [usual_script(tag) for tag in map(plain_tag, wanted) if tag]
    if len(set(scripts) - {None}) == 2:
        for turns in (False, True):
            if all(map(_is_written_in, texts[::-1] if turns else texts, scripts)):
                return turns
    return None


def _is_written_in(text: str, script: str | None) -> bool:
    try:
        letters = regex.findall(rf"[\p{{{_SCRIPTS.get(script or '', script)}}}]", text)
    except regex.error:  # a script that Unicode knows by no such name
        return False
    return 2 * len(letters) > sum(map(str.isalpha, text))
