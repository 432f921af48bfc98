"""One file for each format of parallel text. A file with any other suffix is a table."""

from collections.abc import Callable
from pathlib import Path

from nmt.data.formats.json_lines import read_json_lines
from nmt.data.formats.sides import ParallelText, ReadOptions
from nmt.data.formats.tables import read_table
from nmt.data.formats.tbx import read_tbx
from nmt.data.formats.tmx import read_tmx
from nmt.text.languages import unpacked_name

READERS: dict[str, Callable[[Path, ReadOptions], ParallelText]] = {
    ".tbx": read_tbx,
    ".tmx": read_tmx,
    **dict.fromkeys([".jsonl", ".json", ".ndjson"], read_json_lines),
}


def read_parallel(path: Path, options: ReadOptions) -> ParallelText:
    return READERS.get(unpacked_name(path).suffix.lower(), read_table)(path, options)
