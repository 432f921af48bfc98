"""What tells the languages of two columns whose names do not."""

from collections.abc import Sequence

import regex

from nmt.formats.columns.content import Column, Content
from nmt.formats.columns.names import role_of
from nmt.formats.reader import Pair
from nmt.text.language_codes import usual_script
from nmt.text.languages import plain_tag

SAMPLE = 5000  # characters of a column that tell its script
_SCRIPTS = {"hans": "Han", "hant": "Han", "jpan": r"Han}\p{Hiragana}\p{Katakana", "kore": "Hangul"}


def code_columns(columns: Sequence[Column], source: Column, target: Column) -> tuple[Column, Column] | None:
    """The two that give, in each row, the language of `source` and that of `target`."""
    codes = [column for column in columns if column.content is Content.CODES]
    if len(codes) != 2 or source in codes or target in codes:
        return None
    roles = [role_of(column.name) for column in (*codes, source, target)]
    have_roles = None not in roles and roles[0] != roles[1]
    are_crossed = roles[0] != roles[2] if have_roles else source.index > target.index
    return (codes[1], codes[0]) if are_crossed else (codes[0], codes[1])


def langs_by_script(source: Column, target: Column, wanted: Pair | None) -> Pair | None:
    """The wanted languages in the order of the two columns, if their scripts tell it."""
    texts = ["".join(column.cells)[:SAMPLE] for column in (source, target)]
    if not wanted or all(text.isascii() or _is_written_in(text, "latn") for text in texts):
        return None
    scripts = [usual_script(tag) for tag in map(plain_tag, wanted) if tag]
    if len(set(scripts) - {None}) != 2:
        return None
    if all(map(_is_written_in, texts, scripts)):
        return wanted
    return wanted[::-1] if all(map(_is_written_in, texts[::-1], scripts)) else None


def _is_written_in(text: str, script: str | None) -> bool:
    try:
        letters = regex.findall(rf"[\p{{{_SCRIPTS.get(script or '', script)}}}]", text)
    except regex.error:  # a script that Unicode knows by no such name
        return False
    return 2 * len(letters) > sum(map(str.isalpha, text))
