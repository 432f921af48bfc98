"""Workbooks of Excel and LibreOffice. Each visible sheet is a table."""

import json
import os
import sys
import zipfile
from collections.abc import Generator
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, replace
from itertools import chain, takewhile
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import IO, Any

from nmt.errors import UsageError
from nmt.formats import workbook_process
from nmt.formats.archives import ZIP_ERRORS, ExpansionBudget, on_disk
from nmt.formats.columns.rows import pick_from_rows, table_rows
from nmt.formats.reader import (
    NotParallel,
    ParallelText,
    ReadOptions,
    Remarks,
    TableRow,
    find_both,
    import_extra,
)
from nmt.formats.set_names import of_other_sets
from nmt.system.stopping import cleaning_up
from nmt.text.lines import MAX_LINE, InputFile

MAX_UNPACKED = 1_000_000_000  # bytes; a workbook is held in memory
FREE_MEMORY, MEMORY_RATIO = 500_000_000, 10  # bytes for any workbook, and more for each that it unpacks to


@dataclass(frozen=True, eq=False)
class Sheet:
    """Stands for its file in messages."""

    file: InputFile
    title: str
    rows: list[TableRow]

    @property
    def name(self) -> str:
        return self.file.name

    def open(self, mode: Any, /) -> AbstractContextManager[IO[Any]]:
        return self.file.open(mode)

    def __str__(self) -> str:
        return f"{self.file}, sheet {self.title!r}"


SheetTexts = dict[Sheet, ParallelText]


def read_spreadsheet(path: InputFile, options: ReadOptions) -> ParallelText:
    """The sheets that hold the same two languages are read in turn; the others are named in a warning."""
    remarks = Remarks(str(path))
    texts, refusals = _open_sheets(read_sheets(path, remarks), options)
    if not texts:
        raise refusals[0] if refusals else NotParallel(f"{path} holds no sentence pairs")
    texts = _for_purpose(texts, options, remarks)
    first = max(texts.values(), key=lambda text: (bool(text.header), bool(text.langs)))
    if refusals and not first.header and len(texts) == 1 and "--langs" in str(refusals[0]):
        raise refusals[0]  # the sheet that could be read is hardly the one that was meant
    remarks.doubts += [f"{error}. That sheet is left out" for error in refusals]
    taken = []
    for sheet, text in texts.items():
        if difference := _difference(text, first):
            remarks.doubts.append(f"{sheet} is left out: {difference}")
        else:
            taken.append(text.rows)
            remarks.doubts += text.remarks.doubts
            text.remarks.counted, text.remarks.sets = remarks.counted, remarks.sets
    layout = first.layout + (f", and {len(taken) - 1} more" if len(taken) > 1 else "")
    return replace(first, rows=chain(*taken), layout=layout, remarks=remarks)


def _open_sheets(sheets: list[Sheet], options: ReadOptions) -> tuple[SheetTexts, list[UsageError]]:
    """The first that tells its languages gives the direction of the rest."""
    texts, refusals = {}, []
    for sheet in sheets:
        try:
            texts[sheet] = pick_from_rows(iter(sheet.rows), sheet, options, f"sheet {sheet.title!r}")
            options = replace(options, usual_langs=options.usual_langs or texts[sheet].langs)
        except UsageError as error:
            refusals.append(error)
    return texts, refusals


def _difference(text: ParallelText, first: ParallelText) -> str | None:
    if first.header and not text.header:
        return "unlike another, it has no header that names its sides"
    if first.langs and text.langs and not find_both(first.langs, text.langs):
        return f"it has {' and '.join(text.langs)}; see --langs"
    return None


def _for_purpose(texts: SheetTexts, options: ReadOptions, remarks: Remarks) -> SheetTexts:
    """A workbook may keep its test set on a sheet beside the training data."""
    others = of_other_sets([sheet.title for sheet in texts], options.purpose)
    if len(others) == len(texts):
        return texts
    if options.purpose == "train":
        left = (sheet for sheet in texts if sheet.title in others)
        remarks.doubts += [f"{sheet} is left out: it is {others[sheet.title]}" for sheet in left]
    return {sheet: text for sheet, text in texts.items() if sheet.title not in others}


def read_sheets(path: InputFile, remarks: Remarks) -> list[Sheet]:
    """Those that are visible and not empty. A formula gives the value that was saved with it."""
    sheets: list[Sheet] = []
    with closing(_events(path)) as events:
        for kind, *about in events:
            if kind == "error":
                raise UsageError(f"cannot read {path} as a spreadsheet: {about[0]}")
            if kind == "hidden":
                remarks.doubts.append(f"{path}, sheet {about[0]!r} is left out: it is hidden")
            elif kind == "sheet":
                sheets.append(Sheet(path, about[0], []))
            else:
                line, cells, is_split = about
                if max(map(len, cells)) > MAX_LINE:
                    raise UsageError(
                        f"{sheets[-1]}, row {line}: longer than the limit of {MAX_LINE:,} characters"
                    )
                sheets[-1].rows.extend(row._replace(is_split=is_split) for row in table_rows([(line, cells)]))
    return [sheet for sheet in sheets if sheet.rows]


def _events(path: InputFile) -> Generator[list[Any], None, None]:
    library, stored = import_extra("python_calamine", path), on_disk(path)
    memory = FREE_MEMORY + MEMORY_RATIO * _unpacked_size(stored, path)
    budget = ExpansionBudget(path, stored.stat().st_size)
    packages = Path(library.__file__).parents[1]
    command = [sys.executable, "-I", "-S", workbook_process.__file__, str(stored), str(memory), str(packages)]
    environment = os.environ | {"RUST_BACKTRACE": "0"}  # printing one needs memory too
    process = Popen(command, stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL, env=environment)
    with process, cleaning_up(process.kill):
        for line in takewhile(lambda line: line.endswith(b"\n"), process.stdout or ()):
            budget.spend(len(line))
            yield json.loads(line)
        process.wait()
    if process.returncode:
        raise UsageError(
            f"{path} needs more than the limit of {memory // 10**6:,} MB of memory for its size; "
            "delete any stray cell far from the table, or save it as CSV"
        )


def _unpacked_size(stored: Path, path: InputFile) -> int:
    try:
        with zipfile.ZipFile(stored) as archive:
            size = sum(member.file_size for member in archive.infolist() if "media/" not in member.filename)
    except ZIP_ERRORS:  # an old .xls is no archive, and the library tells what else is wrong
        return stored.stat().st_size
    ExpansionBudget(path, stored.stat().st_size).spend(size)
    if size > MAX_UNPACKED:
        raise UsageError(f"{path} unpacks to more than the limit of {MAX_UNPACKED:,} bytes; save it as CSV")
    return size + stored.stat().st_size
