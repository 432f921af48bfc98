"""Workbooks of Excel and LibreOffice. Each visible sheet is a table."""

import datetime
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import IO, Any

from nmt.data.formats.archives import ZIP_ERRORS, ExpansionBudget, on_disk
from nmt.data.formats.extras import import_extra
from nmt.data.formats.rows import TableRow, pick_from_rows, trim
from nmt.data.formats.sides import Numbered, ParallelText, ReadOptions, Remarks, find_both
from nmt.errors import UsageError
from nmt.text.lines import InputFile

MAX_UNPACKED = 1_000_000_000  # bytes; a workbook is held in memory


@dataclass(frozen=True, eq=False)
class Sheet:
    """Stands for its file in messages."""

    file: InputFile
    title: str
    rows: list[TableRow]

    @property
    def name(self) -> str:
        return self.file.name

    def open(self, mode: Any, /) -> IO[Any]:
        return self.file.open(mode)

    def __str__(self) -> str:
        return f"{self.file}, sheet {self.title!r}"


def read_spreadsheet(path: InputFile, options: ReadOptions) -> ParallelText:
    """The sheets that hold the same two languages are read in turn; the others are named in a warning."""
    remarks, refusals = Remarks(str(path)), []
    texts: list[tuple[Sheet, ParallelText]] = []
    for sheet in read_sheets(path, remarks):
        usual = options.usual_langs or next((text.langs for _, text in texts if text.langs), None)
        try:
            kind, asked = f"sheet {sheet.title!r}", replace(options, usual_langs=usual)
            texts.append((sheet, pick_from_rows(iter(sheet.rows), sheet, asked, kind, is_text=False)))
        except UsageError as error:
            refusals.append(error)
    if not texts:
        raise refusals[0] if refusals else UsageError(f"{path} holds no sentence pairs")
    first = max((text for _, text in texts), key=lambda text: (bool(text.header), bool(text.langs)))
    if refusals and not first.header and len(texts) == 1 and "--langs" in str(refusals[0]):
        raise refusals[0]  # the sheet that could be read is hardly the one that was meant
    remarks.doubts += [f"{error}. That sheet is left out" for error in refusals]
    taken = []
    for sheet, text in texts:
        if first.header and not text.header:
            remarks.doubts.append(
                f"{sheet} is left out: unlike another, it has no header that names its sides"
            )
        elif first.langs and text.langs and not find_both(first.langs, text.langs):
            remarks.doubts.append(f"{sheet} is left out: it has {' and '.join(text.langs)}; see --langs")
        else:
            taken.append(text)
            remarks.doubts += text.remarks.doubts
            text.remarks.counted = remarks.counted
    layout = first.layout + (f", and {len(taken) - 1} more" if len(taken) > 1 else "")
    return replace(first, rows=_in_turn(taken), layout=layout, remarks=remarks)


def _in_turn(texts: list[ParallelText]) -> Iterator[Numbered]:
    for text in texts:
        yield from text.rows


def read_sheets(path: InputFile, remarks: Remarks) -> list[Sheet]:
    """Those that are visible and not empty. A formula gives the value that was saved with it."""
    calamine, stored, sheets = import_extra("python_calamine", path), on_disk(path), []
    _check_size(stored, path)
    try:
        with stored.open("rb") as file, calamine.CalamineWorkbook.from_filelike(file) as workbook:
            for about in workbook.sheets_metadata:
                if about.typ != calamine.SheetTypeEnum.WorkSheet:
                    continue
                if about.visible != calamine.SheetVisibleEnum.Visible:
                    remarks.doubts.append(f"{path}, sheet {about.name!r} is left out: it is hidden")
                elif rows := list(_rows(workbook.get_sheet_by_name(about.name))):
                    sheets.append(Sheet(path, about.name, rows))
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic of the library's Rust code is no Exception
        if not isinstance(error, calamine.CalamineError) and type(error).__name__ != "PanicException":
            raise
        advice = "; delete any stray cell far from the table" if "Cell limit" in str(error) else ""
        raise UsageError(f"cannot read {path} as a spreadsheet: {error}{advice}") from None
    return sheets


def _check_size(stored: Any, path: InputFile) -> None:
    try:
        with zipfile.ZipFile(stored) as archive:
            size = sum(member.file_size for member in archive.infolist() if "media/" not in member.filename)
    except ZIP_ERRORS:  # an old .xls is no archive, and the library tells what else is wrong
        return
    ExpansionBudget(path, stored.stat().st_size).spend(size)
    if size > MAX_UNPACKED:
        raise UsageError(f"{path} unpacks to more than the limit of {MAX_UNPACKED:,} bytes; save it as CSV")


def _rows(sheet: Any) -> Iterator[TableRow]:
    if sheet.start is None:
        return
    before = [""] * sheet.start[1]  # the library skips empty columns on the left, which --columns counts
    for number, values in enumerate(sheet.iter_rows(), 1):
        if values.count("") < len(values):
            cells = before + [
                value.replace("\r", "\n") if isinstance(value, str) else _shown(value) for value in values
            ]
            if trim(cells):
                yield TableRow(number, cells, len(values) > 1)


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}"  # the digits that a spreadsheet shows
    return value.isoformat() if isinstance(value, datetime.date | datetime.time) else str(value)
