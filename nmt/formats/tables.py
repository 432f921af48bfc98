"""Tab-separated and CSV files, as people and spreadsheets save them."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

from nmt.errors import UsageError
from nmt.formats.columns.content import has_letters
from nmt.formats.columns.header import usual_width
from nmt.formats.columns.rows import pick_from_rows, picked, regular_rows, table_rows
from nmt.formats.columns.selection import SideChoice, check_columns
from nmt.formats.lexicons import SUFFIXES, is_lexicon, lexicon_rows
from nmt.formats.reader import (
    LOOK_AHEAD,
    UNKNOWN_LANGS,
    LacksLanguages,
    Pair,
    ParallelText,
    ReadOptions,
    Remarks,
    TableRow,
    find_both,
    is_reversed,
)
from nmt.text.languages import unpacked_name
from nmt.text.lines import MAX_LINE, InputFile, read_lines

SEPARATORS = {"\t": "tab", "|": "bar", ";": "semicolon", ",": "comma"}  # rarest in prose first
REJECTED_HEADER = ["file", "line", "reason", "source", "target"]  # of what `nmt clean` removed
COMMENT = re.compile(r'"?#[^\t]*\s*')
QUOTED_CELL = re.compile(r'(?<![^\t\n])"(?>[^"\t]|"")*+"(?![^\t\n])')
OWN_HEADER = re.compile(r'"source \((.+)\)"\t"target \((.+)\)"')
TAG_SEMICOLON = re.compile(r"[A-Z\d)];[A-Z\d]")
NEEDS_QUOTES = re.compile('[\t\r\n]|^ *["\ufeff]')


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


def read_table(path: InputFile, options: ReadOptions) -> ParallelText:
    lines, suffix = read_lines(path, options.encoding), unpacked_name(path).suffix.lower()
    head, is_csv = list(islice(lines, LOOK_AHEAD)), suffix == ".csv"
    if head and OWN_HEADER.fullmatch(head[0]):
        return _read_own(head[0], chain(head, lines), path, options)
    rows, separator = split_rows(chain(head, lines), path, is_csv, options.terms)
    is_unsplit = separator == "\t" and not any("\t" in line for line in head)
    if (is_unsplit or separator != "\t" and suffix in SUFFIXES) and is_lexicon(head, suffix):
        entries = lexicon_rows(read_lines(path, options.encoding))
        return pick_from_rows(entries, path, options, "a lexicon", "space")
    name, is_strict = SEPARATORS[separator], is_csv or not (options.columns or options.terms)
    return pick_from_rows(rows, path, options, f"{name}-separated", name, is_strict)


def _read_own(header: str, lines: Iterable[str], path: InputFile, options: ReadOptions) -> ParallelText:
    source, target = (cell[8:-1] for cell in next(csv.reader([header], delimiter="\t")))
    choice = SideChoice((0, 1), None if (source, target) == UNKNOWN_LANGS else (source, target))
    if options.columns:
        choice = choice if check_columns(options.columns, 2, path) == (0, 1) else choice.turned()
    elif choice.langs and source != target:
        if options.langs and not find_both(options.langs, choice.langs):
            raise LacksLanguages(f"{path} lacks {' or '.join(options.langs)}; it has {source}, {target}")
        choice = choice.turned() if is_reversed(options.wanted, choice.langs) else choice
    layout = f"tab-separated, column {choice.columns[0] + 1} to column {choice.columns[1] + 1}"
    remarks = Remarks(str(path), options.left_out)
    rows = table_rows(csv_records(("" if line == header else line for line in lines), "\t", path, exact=True))
    return picked(regular_rows(rows, 2, 2, None, remarks), choice, options, layout, remarks)


def split_rows(
    lines: Iterator[str], path: InputFile, is_csv: bool, has_comments: bool = False
) -> tuple[Iterator[TableRow], str]:
    """The rows that are not blank, and the separator."""
    if has_comments:
        lines = ("" if COMMENT.fullmatch(line) else line for line in lines)
    head = list(islice(lines, LOOK_AHEAD))
    if head and head[0][:-1].lower() == "sep=" and head[0][-1] in SEPARATORS:  # Excel's hint
        separator, head[0] = head[0][-1], ""
    else:
        separator = _choose_separator(head, path, is_csv)
    if separator != "\t" or _is_quoted("\n".join(head)):
        return table_rows(csv_records(chain(head, lines), separator, path)), separator
    return table_rows(enumerate(map(_plain_cells, chain(head, lines)), 1)), separator


def _choose_separator(head: Sequence[str], path: InputFile, is_csv: bool) -> str:
    """The one that gives the most rows the same number of cells."""
    if not is_csv and any("\t" in line for line in head):
        return "\t"

    def agreeing_rows(separator: str) -> int:
        rows: list[TableRow] = []
        with suppress(UsageError):
            rows.extend(table_rows(csv_records(head, separator, path)))
        return usual_width(rows)[1]

    # Among equals the first wins, but the semicolons of `walk,walked,V;PST` belong to its tags.
    in_tags = all(
        TAG_SEMICOLON.fullmatch(each) for line in head for each in re.findall("(?=(.;.))", f" {line} ")
    )
    best = max(
        SEPARATORS, key=lambda separator: (agreeing_rows(separator), not (in_tags and separator == ";"))
    )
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


def csv_records(
    lines: Iterable[str], separator: str, path: InputFile, exact: bool = False, skips_spaces: bool = True
) -> Iterator[tuple[int, list[str]]]:
    """The cells of each, with the line on which it starts."""
    csv.field_size_limit(max(MAX_LINE, csv.field_size_limit()))
    ended = ((line if exact else line.replace("\r", " ")) + "\n" for line in lines)
    reader, start = csv.reader(ended, delimiter=separator, skipinitialspace=skips_spaces, strict=True), 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise UsageError(
            f"{path}, line {start}: a quoted cell does not end properly ({error}); "
            'a quotation mark inside one is written twice ("")'
        ) from None


def _plain_cells(line: str) -> list[str]:
    cells = line.split("\t")
    if '""' not in line:
        return cells
    # A spreadsheet's file, whose first quotation mark comes late.
    return [c[1:-1].replace('""', '"') if '""' in c and QUOTED_CELL.fullmatch(c) else c for c in cells]
