"""Pairs from the rows of a table or a sheet."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice

from nmt.errors import UsageError
from nmt.formats.columns.header import MAX_COLUMNS, columns_of, find_header, usual_width
from nmt.formats.columns.selection import SideChoice, choose_sides
from nmt.formats.reader import (
    LOOK_AHEAD,
    NotParallel,
    Numbered,
    Pair,
    ParallelText,
    ReadOptions,
    Remarks,
    TableRow,
    find_both,
)
from nmt.formats.set_names import SET_TITLES, Purpose, purpose_of
from nmt.text.languages import any_language_of, language_of
from nmt.text.lines import InputFile

CellsByColumn = Sequence[str] | Mapping[int, str]
NumberedCells = Iterable[tuple[int, CellsByColumn]]


def pick_from_rows(
    rows: Iterator[TableRow],
    path: InputFile,
    options: ReadOptions,
    kind: str,
    separator: str | None = None,
    is_strict: bool = False,
) -> ParallelText:
    """`separator` names what splits a text file's cells. If `is_strict`, too wide a row is left out."""
    head, header = list(islice(rows, LOOK_AHEAD)), None
    if (at := find_header(head, options)) is not None:
        header, head = head[at], head[at + 1 :]
    names = [cell.strip() for cell in header.cells] if header else []
    width = max(usual_width(head)[0], len(names), 2)
    _check_shape(head, width, bool(header), path, separator)

    available = min(max(width, *(len(row.cells) for row in head)), MAX_COLUMNS) if options.columns else width
    body = [row for row in head if not header or row.cells != header.cells]
    remarks = Remarks(str(path), options.left_out)
    choice = choose_sides(path, options, remarks, names, columns_of(body, available))
    if header and _may_be_words(names) and not find_both(options.wanted, names):
        problem = f"{path}, line {header.line}: {names[0]!r} and {names[1]!r} may be a pair, or languages"
        options.doubt(remarks, problem, f"give --langs {names[0]} {names[1]}, or put a header above them")
    regular = regular_rows(chain(head, rows), available, width if is_strict else None, header, remarks)
    text = picked(regular, choice, options, f"{kind}, {_describe(choice, names, width)}", remarks)
    text.header = header
    return text


def _check_shape(
    head: Sequence[TableRow], width: int, has_header: bool, path: InputFile, separator: str | None
) -> None:
    if not head:
        raise NotParallel(f"{path} holds no sentence pairs")
    if width > MAX_COLUMNS:
        raise UsageError(f"{path} has {width:,} columns, and the limit is {MAX_COLUMNS:,}")
    unsplit = [row for row in head if not row.is_split]
    if not has_header and 3 * len(unsplit) > 2 * len(head):  # one language, with a stray separator
        if not separator:
            raise NotParallel(f"{path} has one column, not a source and a target")
        raise NotParallel(
            f"{path}, line {unsplit[0].line}: no {separator} between source and target. Give two files, or "
            "one that holds both sides: tab-separated, or with a suffix that tells its format, such as .csv"
        )


def _may_be_words(names: Sequence[str]) -> bool:
    """Two codes, of which one is rare: `bzd,es` is a header, but `Yes,Ja` hardly."""
    is_rare = any(any_language_of(name) and not language_of(name) for name in names)
    return len(names) == 2 and all(len(name) <= 3 and name.istitle() for name in names) and is_rare


def _describe(choice: SideChoice, names: Sequence[str], width: int) -> str:
    titles = {at: f" ({name[:30]!r})" for at, name in enumerate(names) if name}
    sides = choice.described(lambda at: f"column {at + 1}{titles.get(at, '')}")
    return sides + (f" of {width}" if width > max(map(max, choice.groups)) + 1 else "")


def regular_rows(
    rows: Iterable[TableRow], width: int, widest: int | None, header: TableRow | None, remarks: Remarks
) -> Iterator[tuple[int, list[str]]]:
    """Filled up to `width`. An extra cell is usually a separator inside a sentence."""
    names = header and header.cells
    for line, cells, _ in rows:
        if widest and len(cells) > widest:
            remarks.ragged.append(line)
            if remarks.left_out:
                remarks.left_out(line, "extra cells", cells)
        elif cells != names:  # joined files repeat the header
            yield line, cells if len(cells) >= width else cells + [""] * (width - len(cells))


def picked(
    rows: NumberedCells, choice: SideChoice, options: ReadOptions, layout: str, remarks: Remarks
) -> ParallelText:
    """The chosen cells of each row."""
    if choice.code_columns and options.langs and all(map(any_language_of, options.langs)):
        choice = replace(choice, langs=options.langs)
    if choice.set_column is not None and options.purpose:
        rows = _of_set(rows, choice.set_column, options.purpose, choice, remarks)
    pairs = _pairs(rows, choice, remarks)
    return ParallelText(
        pairs, choice.langs, layout, remarks, is_one_side=choice.is_one_side, is_directed=choice.is_directed
    )


def _pairs(rows: NumberedCells, choice: SideChoice, remarks: Remarks) -> Iterator[Numbered]:
    source, target = choice.columns
    if groups := choice.joined:
        return ((line, (_joined(cells, groups[0]), _joined(cells, groups[1]))) for line, cells in rows)
    if choice.code_columns:
        return _in_coded_direction(rows, (source, target, *choice.code_columns), choice.langs, remarks)
    return ((line, (cells[source], cells[target])) for line, cells in rows)


def _of_set(
    rows: NumberedCells, column: int, purpose: Purpose, choice: SideChoice, remarks: Remarks
) -> NumberedCells:
    """Training sets the other rows aside. A file that is to be scored, and has no such rows, is whole."""
    if purpose != "train":
        rows = list(rows)
        yield from [row for row in rows if purpose_of(row[1][column]) == purpose] or rows
        return
    for row in rows:
        if (own := purpose_of(row[1][column]) or "train") == "train":
            yield row
            continue
        for line, pair in _pairs([row], choice, remarks):
            remarks.sets.setdefault(own, []).append(pair)
            if remarks.left_out:
                remarks.left_out(line, f"of {SET_TITLES[own]}", pair)


def _joined(cells: CellsByColumn, group: Sequence[int]) -> str:
    """Without its first cell a side is empty, since tags alone are no text."""
    texts = [cells[at].strip() for at in group]
    return " ".join(filter(None, texts)) if texts[0] else ""


def _in_coded_direction(
    rows: NumberedCells, columns: Sequence[int], wanted: Pair | None, remarks: Remarks
) -> Iterator[Numbered]:
    """Rows that each name their two languages: turned round or left out, where those are not the wanted."""
    for line, cells in rows:
        source, target, *codes = (cells[at] for at in columns)
        if not all(codes) or (found := find_both(wanted, codes)) == tuple(codes):
            yield line, (source, target)
        elif found:
            yield line, (target, source)
        else:
            remarks.leave_out(line, f"not {' and '.join(wanted or ())}", (source, target))


def table_rows(rows: Iterable[tuple[int, list[str]]]) -> Iterator[TableRow]:
    """Without the blank ones, and without blank cells at their ends."""
    for line, cells in rows:
        is_split = len(cells) > 1
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            yield TableRow(line, cells, is_split)
