"""Tab-separated and CSV files, as people and spreadsheets save them."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from nmt.data.formats.sides import (
    LOOK_AHEAD,
    UNKNOWN_LANGS,
    LeftOut,
    Numbered,
    Pair,
    ParallelText,
    ReadOptions,
    check_columns,
    choose_names,
    find_both,
    has_letters,
    is_side_name,
    langs_of,
)
from nmt.errors import UsageError
from nmt.text.languages import languages_in_name, unpacked_name
from nmt.text.lines import MAX_LINE, read_lines

SEPARATORS = {"\t": "tab", "|": "bar", ";": "semicolon", ",": "comma"}  # rarest in prose first
TITLE_ROWS = 10  # the most above a header
MAX_COLUMNS = 1000
LONGEST_NAME = 60  # characters in a header's cell
COMMENT = re.compile(r'"?#[^\t]*\s*')
QUOTED_CELL = re.compile(r'(?<![^\t\n])"(?:[^"\t]|"")*+"(?![^\t\n])')
OWN_HEADER = re.compile(r'"source \((.+)\)"\t"target \((.+)\)"')
NEEDS_QUOTES = re.compile('[\t\r\n]|^ *["\ufeff]')


class TableRow(NamedTuple):
    line: int
    cells: list[str]  # without the blank ones at the end
    is_split: bool  # it had a separator, if only before a blank cell


def tsv_header(langs: Pair | None) -> str:
    """The first line, with its line end, of a table that is read back without any guess.

    `langs` are those that were asked for, or else those that the files told.
    """
    source, target = (" ".join(name.split()) for name in langs or UNKNOWN_LANGS)
    return f"{_in_quotes(f'source ({source})')}\t{_in_quotes(f'target ({target})')}\n"


def tsv_row(pair: Pair) -> str:
    """A line under `tsv_header`, with its line end."""
    return "\t".join(_in_quotes(text) if NEEDS_QUOTES.search(text) else text for text in pair) + "\n"


def _in_quotes(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _read_own(header: str, path: Path, options: ReadOptions) -> ParallelText:
    source, target = (cell[8:-1] for cell in next(csv.reader([header], delimiter="\t")))
    columns, langs = (0, 1), None if (source, target) == UNKNOWN_LANGS else (source, target)
    if options.columns:
        columns = check_columns(options.columns, 2, path)
    elif langs and source != target:
        found = find_both(options.langs or options.usual_langs, langs)
        if options.langs and not found:
            raise UsageError(f"{path} lacks {' or '.join(options.langs)}; it has {source}, {target}")
        columns = (1, 0) if found == (target, source) else columns
    langs = langs and (langs[columns[0]], langs[columns[1]])
    text = ParallelText(iter(()), langs, f"tab-separated, column {columns[0] + 1} to column {columns[1] + 1}")
    lines = ("" if line == header else line for line in read_lines(path, options.encoding))
    text.rows = _pick(_quoted_rows(lines, "\t", path, exact=True), columns, 2, text, options.left_out)
    return text


def read_table(path: Path, options: ReadOptions) -> ParallelText:
    first = next(read_lines(path, options.encoding), "")
    if OWN_HEADER.fullmatch(first):
        return _read_own(first, path, options)
    is_csv = unpacked_name(path).suffix.lower() == ".csv"
    rows, separator = _split_rows(path, options, is_csv)
    head = list(islice(rows, LOOK_AHEAD))
    header_index = _find_header(head, options)
    header_row = None if header_index is None else head[header_index][:2]
    header = header_row[1] if header_row else None
    head = head if header_index is None else head[header_index + 1 :]
    if not head:
        raise UsageError(f"{path} holds no sentence pairs")
    width = max(_usual_width(head)[0], len(header or ()), 2)
    if width > MAX_COLUMNS:
        raise UsageError(f"{path} has {width:,} columns, and the limit is {MAX_COLUMNS:,}")
    unsplit = [row for row in head if not row.is_split]
    if not header and len(unsplit) > 2 * (len(head) - len(unsplit)):  # one language, with a stray separator
        raise UsageError(
            f"{path}, line {unsplit[0].line}: no {SEPARATORS[separator]} between source and target. "
            "Give two files, or one that is tab-separated or named .csv, .jsonl or .tmx"
        )

    columns, langs = _choose_columns(header, head, width, options, path)
    layout = f"{SEPARATORS[separator]}-separated, column {columns[0] + 1} to column {columns[1] + 1}"
    layout += f" of {width}" if width > max(columns) + 1 else ""
    # An extra cell is usually a separator inside a sentence. With --columns, the user knows better.
    widest = None if (options.columns or options.terms) and not is_csv else width
    text = ParallelText(iter(()), langs, layout, header=header_row)
    text.rows = _pick(chain(head, rows), columns, widest, text, options.left_out)
    return text


def _pick(
    rows: Iterable[TableRow],
    columns: tuple[int, int],
    widest: int | None,
    text: ParallelText,
    left_out: LeftOut | None,
) -> Iterator[Numbered]:
    (source, target), ragged, header = columns, text.ragged, text.header and text.header[1]
    needed = max(columns) + 1
    for line, cells, _ in rows:
        if widest and len(cells) > widest:
            ragged.count += 1
            ragged.first_line = ragged.first_line or line
            if left_out:
                left_out(line, "extra cells", cells)
        elif cells != header:  # joined files repeat it
            cells = cells + [""] * (needed - len(cells))
            yield line, (cells[source], cells[target])


def _choose_columns(
    header: list[str] | None, head: Sequence[TableRow], width: int, options: ReadOptions, path: Path
) -> tuple[tuple[int, int], Pair | None]:
    """The source's and target's indexes, and their languages if the file tells them."""
    names = [cell.strip() for cell in header or ()]
    if options.columns:
        source, target = check_columns(options.columns, max(width, *(len(row.cells) for row in head)), path)
        named = max(source, target) < len(names)
        return (source, target), langs_of((names[source], names[target])) if named else None

    filled = [
        [row.cells[index] for row in head if any(row.cells[index : index + 1])] for index in range(width)
    ]
    numeric = {index for index, cells in enumerate(filled) if 2 * sum(map(has_letters, cells)) < len(cells)}
    textual = [index for index, cells in enumerate(filled) if cells and index not in numeric]
    if len(textual) < 2:
        textual = list(range(width))
    if names:
        candidates = [
            name
            for index, name in enumerate(names)
            if (index in textual or is_side_name(name)) and not (index in numeric and name.lower() == "id")
        ]
        chosen = choose_names(candidates, options, path)
        for name in chosen:
            if names.count(name) > 1:
                raise UsageError(f"{path} has several columns called {name}; pick two with --columns")
        return (names.index(chosen[0]), names.index(chosen[1])), langs_of(chosen) or languages_in_name(path)

    langs = languages_in_name(path)
    if langs and find_both(options.langs or options.usual_langs, langs) == langs[::-1]:
        return (textual[1], textual[0]), (langs[1], langs[0])
    return (textual[0], textual[1]), langs


def _find_header(head: Sequence[TableRow], options: ReadOptions) -> int | None:
    """A row that names the wanted columns, or else one at the top that names languages or sides."""
    width, at_top = _usual_width(head)[0], True
    for index, (line, cells, _) in enumerate(head[: TITLE_ROWS + 1]):
        names = sorted({cell.strip() for cell in cells if 0 < len(cell) <= LONGEST_NAME})
        after_gap = index > 0 and line > head[index - 1].line + 1
        if find_both(options.langs, names) or (at_top or after_gap) and sum(map(is_side_name, names)) >= 2:
            return index
        at_top = at_top and (len(cells) < width or sum(map(has_letters, cells)) < 2)
    return None


def _usual_width(rows: Iterable[TableRow]) -> tuple[int, int]:
    """The commonest number of cells above one, and how many rows have it."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return min(widths.items(), key=lambda item: (-item[1], item[0]), default=(1, 0))


def _split_rows(path: Path, options: ReadOptions, is_csv: bool) -> tuple[Iterator[TableRow], str]:
    """The rows that are not blank, and the separator."""
    lines = read_lines(path, options.encoding)
    if options.terms:
        lines = ("" if COMMENT.fullmatch(line) else line for line in lines)
    head = list(islice(lines, LOOK_AHEAD))
    if head and head[0][:-1].lower() == "sep=" and head[0][-1] in SEPARATORS:  # Excel's hint
        separator, head[0] = head[0][-1], ""
    else:
        separator = _choose_separator(head, path, is_csv)
    if separator != "\t" or _is_quoted("\n".join(head)):
        return _quoted_rows(chain(head, lines), separator, path), separator
    return _plain_rows(chain(head, lines)), separator


def _choose_separator(head: Sequence[str], path: Path, is_csv: bool) -> str:
    """The one that gives the most rows the same number of cells."""
    if not is_csv and any("\t" in line for line in head):
        return "\t"

    def agreeing_rows(separator: str) -> int:
        rows: list[TableRow] = []
        with suppress(UsageError):
            rows.extend(_quoted_rows(head, separator, path))
        return _usual_width(rows)[1]

    best = max(SEPARATORS, key=agreeing_rows)
    if is_csv:
        return best if agreeing_rows(best) else ","
    # Not named as CSV, so it must be more regular than the commas of prose could be.
    return best if agreeing_rows(best) > max(2, 0.9 * sum(map(has_letters, head))) else "\t"


def _is_quoted(text: str) -> bool:
    """Whether the quotation marks in tab-separated text are a spreadsheet's, not the sentences' own."""
    quoted, rest = QUOTED_CELL.findall(text), QUOTED_CELL.sub("", text)
    if not quoted or '"' in rest:
        return False
    escapes = any('""' in cell[1:-1] or "\n" in cell for cell in quoted)
    around_commas = "," not in rest and all("," in cell for cell in quoted)
    around_all = len(quoted) > 2 and not has_letters(rest.partition("\n")[2])
    return escapes or around_commas or around_all


def _quoted_rows(lines: Iterable[str], separator: str, path: Path, exact: bool = False) -> Iterator[TableRow]:
    csv.field_size_limit(max(MAX_LINE, csv.field_size_limit()))
    ended = ((line if exact else line.replace("\r", " ")) + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=True)
    start = 1
    try:
        for cells in reader:
            is_split = len(cells) > 1
            if _trim(cells):
                yield TableRow(start, cells, is_split)
            start = reader.line_num + 1
    except csv.Error as error:
        raise UsageError(
            f"{path}, line {start}: a quoted cell does not end properly ({error}); "
            'a quotation mark inside one is written twice ("")'
        ) from None


def _plain_rows(lines: Iterable[str]) -> Iterator[TableRow]:
    for number, line in enumerate(lines, 1):
        cells = line.split("\t")
        if '""' in line:  # a spreadsheet's file, whose first quotation mark comes late
            cells = [
                cell[1:-1].replace('""', '"') if '""' in cell and QUOTED_CELL.fullmatch(cell) else cell
                for cell in cells
            ]
        if _trim(cells):
            yield TableRow(number, cells, "\t" in line)


def _trim(cells: list[str]) -> bool:
    """Removes blank cells from the end, and tells whether any is left."""
    while cells and not cells[-1].strip():
        cells.pop()
    return bool(cells)
