"""A program that prints a workbook's rows as JSON Lines: `workbook_process.py FILE MOST_BYTES PACKAGES`.

The library builds each sheet whole, out to its furthest cell, and ends its process when memory runs out.
So it gets a process of its own, with a limit where the system has such limits. This imports nothing of `nmt`.
"""

import datetime
import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from typing import Any


def events(path: str) -> Iterator[list[Any]]:
    """`sheet` or `hidden` with a title, and after a sheet each `row` that is not empty."""
    calamine = import_module("python_calamine")
    with open(path, "rb") as file, calamine.CalamineWorkbook.from_filelike(file) as workbook:
        for about in workbook.sheets_metadata:
            if about.typ != calamine.SheetTypeEnum.WorkSheet:
                continue
            is_visible = about.visible == calamine.SheetVisibleEnum.Visible
            yield ["sheet" if is_visible else "hidden", about.name]
            if is_visible:
                yield from _rows(workbook.get_sheet_by_name(about.name))


def _rows(sheet: Any) -> Iterator[list[Any]]:
    if sheet.start is None:
        return
    before = [""] * sheet.start[1]  # the library skips empty columns on the left, which --columns counts
    for number, values in enumerate(sheet.iter_rows(), 1):
        if values.count("") < len(values):
            is_split = len(values) > 1
            while values[-1] == "":
                values.pop()
            yield ["row", number, before + [*map(_shown, values)], is_split]


def _shown(value: object) -> str:
    if isinstance(value, str):
        return value.replace("\r", "\n")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}"  # the digits that a spreadsheet shows
    return value.isoformat() if isinstance(value, datetime.date | datetime.time) else str(value)


def main(path: str, most_bytes: str, packages: str) -> None:
    sys.path.append(packages)
    with suppress(ImportError, ValueError, OSError):  # no such limit here, or a lower one already
        resource = import_module("resource")
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (int(most_bytes),) * 2)
    encode, write = json.JSONEncoder(ensure_ascii=False).encode, sys.stdout.buffer.write
    try:
        for event in events(path):
            write(f"{encode(event)}\n".encode())
    except BaseException as error:  # a panic of the library's Rust code is no Exception
        if isinstance(error, MemoryError) or "Cell limit" in str(error):
            raise  # the exit status tells of a lack of memory, as when the library ends the process
        write(f"{encode(['error', str(error)])}\n".encode())


if __name__ == "__main__":
    main(*sys.argv[1:])
