"""Which row of a table is its header."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from nmt.formats.columns.content import Content, content_of, has_letters, holds_sentences
from nmt.formats.columns.names import SIDE_NAMES, role_of
from nmt.formats.reader import ReadOptions, TableRow, find_both
from nmt.text.languages import (
    SENTENCE_MARK,
    Closeness,
    any_language_of,
    bare_name,
    closeness,
    language_of,
    plain_tag,
)

TITLE_ROWS = 10  # the most above a header
ROWS_BELOW = 100  # with which a header is compared
MAX_COLUMNS = 1000
MOST_QUESTIONS = 20  # in a header of sentences
LONGEST_NAME = 60  # characters in a header's cell
ID_NAMES = {"id", "key", "no", "nr", "#", "number", "index", "idx", "row", "line", "name", "date", "score"}
_IDENTIFIER = re.compile(r"[A-Za-z]{3,}(_[A-Za-z\d]+|\d)")  # sentence1, col_b

Cells = Sequence[str]


def columns_of(rows: Sequence[TableRow], width: int) -> list[list[str]]:
    return [[row.cells[at] if at < len(row.cells) else "" for row in rows] for at in range(width)]


def usual_width(rows: Iterable[TableRow]) -> tuple[int, int]:
    """The commonest number of cells above one, and how many rows have it."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return min(widths.items(), key=lambda item: (-item[1], item[0]), default=(1, 0))


def find_header(head: Sequence[TableRow], options: ReadOptions) -> int | None:
    """A row that names the wanted columns, or else one at the top that reads as names."""
    width = usual_width(head)[0]
    for index, row in enumerate(head[: TITLE_ROWS + 1]):
        cells, above, rest = row.cells, head[:index], head[index + 1 :][:ROWS_BELOW]
        at_top = _are_titles(above, width)
        if _has_two_names(cells) or _names_the_asked(cells, options):
            below = columns_of([each for each in rest if each.cells != cells], len(cells))
            names = _without_codes(cells, below, above)
            starts_table = at_top or _is_set_off(row, above, below)
            if _names_the_asked(names, options) or starts_table and _names_two_sides(names):
                return index + _has_second_header(cells, rest)
            if at_top and len(cells) >= width and _stands_out(cells, names, below, options):
                return index
    return 0 if _describes_sides(head, width) else None


def _are_titles(rows: Sequence[TableRow], width: int) -> bool:
    return all(len(row.cells) < width or sum(map(has_letters, row.cells)) < 2 for row in rows)


def _can_be_name(cell: str) -> bool:
    return len(cell) <= LONGEST_NAME and has_letters(cell) and not SENTENCE_MARK.search(cell.strip())


def _has_two_names(cells: Cells) -> bool:
    return len(cells) <= MAX_COLUMNS and sum(map(_can_be_name, cells)) >= 2


def _without_codes(cells: Cells, below: Sequence[Cells], above: Sequence[TableRow]) -> list[str]:
    """A code in a column of the same codes is data."""
    columns = below if below[0] else columns_of(above, len(cells))
    return [
        cell.strip()
        for cell, column in zip(cells, columns, strict=True)
        if not (plain_tag(cell[:LONGEST_NAME]) and column and content_of([cell, *column]) is Content.CODES)
    ]


def _is_set_off(row: TableRow, above: Sequence[TableRow], below: Sequence[Cells]) -> bool:
    """By a blank row, or by standing under a row that names groups of columns."""
    if row.line > above[-1].line + 1:
        return True
    under_groups = len(above) == 1 and all(_can_be_name(cell) or not cell.strip() for cell in above[0].cells)
    return under_groups and holds_sentences(below)


def _names_the_asked(cells: Cells, options: ReadOptions) -> bool:
    given = {name.casefold() for name in options.langs or ()}
    names = {cell.strip() for cell in cells if _can_be_name(cell) or cell.strip().casefold() in given}
    return bool(find_both(options.langs, sorted(names)))


def _names_two_sides(cells: Cells) -> bool:
    """A sentence and its translation may both name a language, but then it is the same one."""
    names = sorted(set(filter(_can_be_name, cells)))
    languages = [name for name in names if language_of(name)]
    roles = [name for name in names if bare_name(name) in SIDE_NAMES]
    if {role_of(name) for name in names} >= {0, 1} or roles and set(languages) - set(roles):
        return True
    return any(
        closeness(one, other) in (Closeness.NONE, Closeness.LANGUAGE) or role_of(one) != role_of(other)
        for at, one in enumerate(languages[:20])
        for other in languages[:at]
    )


def _has_second_header(header: Cells, rest: Sequence[TableRow]) -> bool:
    """As `English` and `German` are below `Source` and `Target`."""
    if len(rest) < 2 or any(map(language_of, header)):
        return False
    languages = {language_of(cell) for cell in rest[0].cells[: len(header)] if plain_tag(cell[:LONGEST_NAME])}
    below = columns_of(rest[1:], len(header))
    return len(languages) >= 2 and holds_sentences(below) and Content.CODES not in map(content_of, below)


def _describes_sides(head: Sequence[TableRow], width: int) -> bool:
    """Sentences, as a form's questions are, that name two languages. A pair would name the same one."""
    cells = head[0].cells if head and 2 <= len(head[0].cells) == width <= MOST_QUESTIONS else []
    languages = {language_of(cell) for cell in cells if not _can_be_name(cell) and len(cell) < 200}
    return len(languages - {None}) >= 2


def _stands_out(cells: Cells, names: Cells, below: Sequence[Cells], options: ReadOptions) -> bool:
    """Whether short cells, which name one side at most, are still unlike the rows below."""
    if not below[0] or not all(_can_be_name(cell) or len(cell.strip()) < 4 for cell in cells):
        return False
    if _heads_counters(cells, below) or _names_one_expected_language(names, options):
        return True
    signs = (_names_a_rare_language, _names_text_and_side, _names_one_side, _are_identifiers)
    return any(sign(names) for sign in signs) and holds_sentences(below)


def _heads_counters(cells: Cells, below: Sequence[Cells]) -> bool:
    """`id` above numbers or keys."""
    return len(cells) > 2 and any(
        cell.strip(" .").casefold() in ID_NAMES or cell.strip().casefold().endswith("id")
        for cell, column in zip(cells, below, strict=True)
        if content_of(column) in (Content.NUMBERS, Content.KEYS)
    )


def _names_one_expected_language(names: Cells, options: ReadOptions) -> bool:
    """`English` and `Our version`."""
    languages = [name for name in names if language_of(name)]
    if len(languages) != 1 or len(languages[0]) <= 3 or not plain_tag(languages[0]):
        return False
    is_expected = any(closeness(each, languages[0]) for each in ("en", *(options.langs or ())))
    return is_expected and not _names_a_rare_language(names)


def _names_a_rare_language(names: Cells) -> bool:
    """`es` and `bzd`."""
    languages = {any_language_of(name) for name in names if _can_be_name(name)} - {None}
    return len(languages) >= 2 and any(map(language_of, names))


def _names_text_and_side(names: Cells) -> bool:
    """`Sentence` and `de`."""
    names_side = any(language_of(name) or role_of(name) == 1 for name in names)
    return names_side and not all(map(bare_name, filter(None, names)))


def _names_one_side(names: Cells) -> bool:
    """`input` and `answer`."""
    others = [name for name in names if not (name in SIDE_NAMES or len(name) > 3 and language_of(name))]
    return len(others) == len(names) - 1 and all(name.islower() and " " not in name for name in others)


def _are_identifiers(names: Cells) -> bool:
    """`sentence1` and `sentence2`. In a pair, an identifier would be copied."""
    return len(set(names)) == len(names) > 1 and all(map(_IDENTIFIER.fullmatch, names))
