"""JSON Lines: one object a line, flat or with its texts under `translation`."""

import json
from collections.abc import Iterator
from pathlib import Path

from nmt.data.formats.sides import ParallelText, ReadOptions, pick_from_records
from nmt.errors import UsageError
from nmt.text.lines import read_lines

_decode = json.JSONDecoder(parse_int=str, parse_float=str).decode  # a sentence may be just a number


def read_json_lines(path: Path, options: ReadOptions) -> ParallelText:
    return pick_from_records(_records(path, options.encoding), options, path, "JSON Lines")


def _records(path: Path, encoding: str) -> Iterator[tuple[int, dict[str, str]]]:
    for number, line in enumerate(read_lines(path, encoding), 1):
        if not line.strip():
            continue
        if line.lstrip().startswith("["):
            raise UsageError(f"{path}, line {number}: a JSON array; JSON Lines has one object on each line")
        try:
            yield number, _texts(line)
        except (ValueError, RecursionError) as error:
            cause = error.msg if isinstance(error, json.JSONDecodeError) else error
            raise UsageError(
                f"{path}, line {number}: {cause}; JSON Lines has one whole object on each line"
            ) from None


def _texts(line: str) -> dict[str, str]:
    record = _decode(line)
    if not isinstance(record, dict):
        raise ValueError("not an object")
    for name, value in record.items():
        if isinstance(value, dict) and name.strip().casefold() == "translation":
            record = value
            break
    texts = {name: value for name, value in record.items() if isinstance(value, str)}
    if "\\u" in line:
        try:
            "".join([*texts, *texts.values()]).encode()
        except UnicodeError:
            raise ValueError("a \\u escape is half of a surrogate pair") from None
    return texts
