"""Pairs from the rows of a table or a sheet: finds the header, and picks the two columns."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from nmt.errors import UsageError
from nmt.formats.columns import release_1
from nmt.formats.columns.content import Content, content_of, has_letters, is_word_list, text_columns
from nmt.formats.columns.joined import joined
from nmt.formats.columns.release_1 import SOURCE_NAMES, TARGET_NAMES
from nmt.formats.columns.selection import (
    Doubts,
    SideChoice,
    SideChooser,
    coded_langs,
    in_coded_direction,
    role_of,
)
from nmt.formats.reader import LOOK_AHEAD, Numbered, ParallelText, ReadOptions, Remarks, find_both
from nmt.text.languages import (
    SENTENCE_MARK,
    Closeness,
    any_language_of,
    bare_name,
    closeness,
    language_of,
    plain_tag,
)
from nmt.text.lines import InputFile

TITLE_ROWS = 10  # the most above a header
MAX_COLUMNS = 1000
MOST_QUESTIONS = 20  # in a header of sentences
LONGEST_NAME = 60  # characters in a header's cell
ID_NAMES = {"id", "key", "no", "nr", "#", "number", "index", "idx", "row", "line", "name", "date", "score"}


class TableRow(NamedTuple):
    line: int
    cells: list[str]  # without the blank ones at the end
    is_split: bool  # it had a separator, if only before a blank cell


def pick_from_rows(
    rows: Iterator[TableRow],
    path: InputFile,
    options: ReadOptions,
    kind: str,
    is_text: bool,
    is_tsv: bool = False,
) -> ParallelText:
    """`is_text` is for a file whose cells are split at separators, which may also stand in a sentence."""
    head = list(islice(rows, LOOK_AHEAD))
    header_index = find_header(head, options)
    header_row = None if header_index is None else head[header_index][:2]
    names = [cell.strip() for cell in header_row[1]] if header_row else []
    head = head if header_index is None else head[header_index + 1 :]
    if not head:
        raise UsageError(f"{path} holds no sentence pairs")
    width = max(usual_width(head)[0], len(names), 2)
    if width > MAX_COLUMNS:
        raise UsageError(f"{path} has {width:,} columns, and the limit is {MAX_COLUMNS:,}")
    unsplit = [row for row in head if not row.is_split]
    if not names and len(unsplit) > 2 * (len(head) - len(unsplit)):  # one language, with a stray separator
        if not is_text:
            raise UsageError(f"{path} has one column, not a source and a target")
        raise UsageError(
            f"{path}, line {unsplit[0].line}: no {kind.removesuffix('-separated')} between source and "
            "target. Give two files, or one that holds both sides: tab-separated, or with a suffix that "
            "tells its format, such as .csv"
        )

    doubts, remarks = Doubts.STOP, Remarks(str(path), options.left_out)
    if is_text:
        was_header = names and release_1.saw_header(names, options.langs)
        doubts = Doubts.STOP_IF_RELEASE_1_DID if was_header else Doubts.WARN
    available = min(max(width, *(len(row.cells) for row in head)), MAX_COLUMNS) if options.columns else width
    body = [row for row in head if not header_row or row.cells != header_row[1]]
    choice = SideChooser(path, options, remarks, doubts, names, _columns(body, available)).choose()

    if header_row and _may_be_words(names) and not find_both(options.wanted, names):
        remarks.doubts.append(
            f"{path}, line {header_row[0]}: {names[0]!r} and {names[1]!r} are taken for the languages of a "
            "header, not for a pair. Confirm that with --langs, or put a header above them"
        )

    langs = coded_langs(choice, options) if choice.code_columns else choice.langs
    text = ParallelText(iter(()), langs, f"{kind}, {_describe(choice, names, width)}", remarks)
    text.header, text.is_directed = header_row, choice.is_directed
    text.is_one_side = choice.columns[0] == choice.columns[1]
    # An extra cell is usually a separator inside a sentence. With --columns, the user knows better.
    widest = width if is_text and not (is_tsv and (options.columns or options.terms)) else None
    text.rows = picked(chain(head, rows), choice, widest, text, options)
    return text


def _may_be_words(names: Sequence[str]) -> bool:
    """Two codes, of which one is rare: `bzd,es` is a header, but `yes,ja` hardly."""
    is_rare = any(any_language_of(name) and not language_of(name) for name in names)
    return len(names) == 2 and max(map(len, names)) <= 3 and is_rare


def _describe(choice: SideChoice, names: Sequence[str], width: int) -> str:
    groups = choice.joined or [(at,) for at in dict.fromkeys(choice.columns)]
    sides = [
        " and ".join(
            f"column {at + 1}" + (f" ({names[at][:30]!r})" if any(names[at : at + 1]) else "") for at in group
        )
        for group in groups
    ]
    return " to ".join(sides) + (f" of {width}" if width > max(map(max, groups)) + 1 else "")


def picked(
    rows: Iterable[TableRow], choice: SideChoice, widest: int | None, text: ParallelText, options: ReadOptions
) -> Iterator[Numbered]:
    if choice.joined:
        sources, targets = choice.joined
        return (
            (line, (joined([cells[at] for at in sources]), joined([cells[at] for at in targets])))
            for line, cells in _regular(rows, max(sources + targets) + 1, widest, text)
        )
    source, target = choice.columns
    regular = _regular(rows, max(*choice.columns, *choice.code_columns or ()) + 1, widest, text)
    if not choice.code_columns:
        return ((line, (cells[source], cells[target])) for line, cells in regular)
    first, second = choice.code_columns
    coded = ((line, (row[source], row[target]), (row[first], row[second])) for line, row in regular)
    return in_coded_direction(coded, choice, options, text.remarks)


def _regular(
    rows: Iterable[TableRow], needed: int, widest: int | None, text: ParallelText
) -> Iterator[tuple[int, list[str]]]:
    ragged, header = text.ragged, text.header and text.header[1]
    for line, cells, _ in rows:
        if widest and len(cells) > widest:
            ragged.count += 1
            ragged.first_line = ragged.first_line or line
            if text.remarks.left_out:
                text.remarks.left_out(line, "extra cells", cells)
        elif cells != header:  # joined files repeat it
            yield line, cells if len(cells) >= needed else cells + [""] * (needed - len(cells))


def _columns(rows: Sequence[TableRow], width: int) -> list[list[str]]:
    return [[row.cells[at] if at < len(row.cells) else "" for row in rows] for at in range(width)]


def usual_width(rows: Iterable[TableRow]) -> tuple[int, int]:
    """The commonest number of cells above one, and how many rows have it."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return min(widths.items(), key=lambda item: (-item[1], item[0]), default=(1, 0))


def find_header(head: Sequence[TableRow], options: ReadOptions) -> int | None:
    """A row that names the wanted columns, or else one at the top that reads as names."""
    width, at_top, under_names = usual_width(head)[0], True, True
    for index, (line, cells, _) in enumerate(head[: TITLE_ROWS + 1]):
        if 2 <= len(cells) <= MAX_COLUMNS and sum(map(_can_be_name, cells)) >= 2 or _asked(cells, options):
            below = _columns([row for row in head[index + 1 :][:100] if row.cells != cells], len(cells))
            # A code in a column of the same codes is data.
            others = below if below[0] else _columns(head[:index], len(cells))
            names = [
                cell.strip()
                for cell, column in zip(cells, others, strict=True)
                if not (
                    plain_tag(cell[:LONGEST_NAME]) and column and content_of([cell, *column]) is Content.CODES
                )
            ]
            after_gap = index > 0 and line > head[index - 1].line + 1
            under_groups = index == 1 and under_names and _holds_sentences(below)
            if _asked(names, options) or (at_top or after_gap or under_groups) and _names_sides(names):
                return index + _is_second_header(head[index + 1 :][:100], cells)
            if at_top and len(cells) >= width and _stands_out(cells, names, below, options):
                return index
        if index == 0 and len(cells) == width and _describes_sides(cells):
            return index
        at_top = at_top and (len(cells) < width or sum(map(has_letters, cells)) < 2)
        under_names = all(_can_be_name(cell) or not cell.strip() for cell in cells)
    return None


def _is_second_header(rows: Sequence[TableRow], header: Sequence[str]) -> bool:
    """As `English` and `German` are below `Source` and `Target`."""
    if len(rows) < 2 or any(map(language_of, header)):
        return False
    languages = {language_of(cell) for cell in rows[0].cells[: len(header)] if plain_tag(cell[:LONGEST_NAME])}
    below = _columns(rows[1:], len(header))
    return len(languages) >= 2 and _holds_sentences(below) and Content.CODES not in map(content_of, below)


def _describes_sides(cells: Sequence[str]) -> bool:
    """Sentences, as a form's questions are, that name two languages. A pair would name the same one."""
    return 2 <= len(cells) <= MOST_QUESTIONS and (
        len({language_of(cell) for cell in cells if not _can_be_name(cell) and len(cell) < 200} - {None}) >= 2
    )


def _holds_sentences(columns: Sequence[Sequence[str]]) -> bool:
    return not is_word_list([columns[at] for at in text_columns([*map(content_of, columns)])])


def _can_be_name(cell: str) -> bool:
    return len(cell) <= LONGEST_NAME and has_letters(cell) and not SENTENCE_MARK.search(cell.strip())


def _asked(cells: Sequence[str], options: ReadOptions) -> bool:
    given = {name.casefold() for name in options.langs or ()}
    names = {cell.strip() for cell in cells if _can_be_name(cell) or cell.strip().casefold() in given}
    return bool(find_both(options.langs, sorted(names)))


def _names_sides(cells: Sequence[str]) -> bool:
    """A sentence and its translation may both name a language, but then it is the same one."""
    names = sorted(set(filter(_can_be_name, cells)))
    languages = [name for name in names if language_of(name)]
    roles = [name for name in names if bare_name(name) in SOURCE_NAMES | TARGET_NAMES]
    if {role_of(name) for name in names} >= {0, 1} or roles and set(languages) - set(roles):
        return True
    return any(
        closeness(one, other) in (Closeness.NONE, Closeness.LANGUAGE) or role_of(one) != role_of(other)
        for at, one in enumerate(languages[:20])
        for other in languages[:at]
    )


def _stands_out(
    cells: Sequence[str], names: Sequence[str], below: Sequence[Sequence[str]], options: ReadOptions
) -> bool:
    """Whether short cells, which name one side at most, are still unlike the rows below."""
    if not below[0] or not all(_can_be_name(cell) or len(cell.strip()) < 4 for cell in cells):
        return False
    contents = [content_of(column) for column in below]
    for cell, content in zip(cells, contents, strict=True):
        is_id_name = cell.strip(" .").casefold() in ID_NAMES or cell.strip().casefold().endswith("id")
        if content in (Content.NUMBERS, Content.KEYS) and is_id_name and len(cells) > 2:
            return True
    languages = {any_language_of(name) for name in names if _can_be_name(name)} - {None}
    in_full = [name for name in names if len(name) > 3 and plain_tag(name)]
    expected = ("en", *(options.langs or ()))
    if len(languages) == len(in_full) == 1 and any(closeness(each, in_full[0]) for each in expected):
        return sum(bool(language_of(name)) for name in names) == 1
    names_both = len(languages) >= 2 and any(map(language_of, names))
    sides = [name for name in names if language_of(name) or role_of(name) == 1]
    names_text = bool(sides) and not all(map(bare_name, filter(None, names)))
    sure = [
        name for name in names if name in SOURCE_NAMES | TARGET_NAMES or len(name) > 3 and language_of(name)
    ]
    names_one = len(sure) == 1 and all(
        name.islower() and " " not in name for name in names if name not in sure
    )
    return (names_both or names_text or names_one) and _holds_sentences(below)


def trim(cells: list[str]) -> bool:
    """Removes blank cells from the end, and tells whether any is left."""
    while cells and not cells[-1].strip():
        cells.pop()
    return bool(cells)
