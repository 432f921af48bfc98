"""JSON Lines, and JSON: an array of records, or an object that holds one or holds columns."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain, count, islice
from typing import Any

from nmt.errors import UsageError
from nmt.formats.columns.names import SIDE_NAMES
from nmt.formats.columns.records import TextRecord, pick_from_records
from nmt.formats.columns.rows import pick_from_rows, table_rows
from nmt.formats.messages.json_messages import is_extension_entry
from nmt.formats.reader import NotParallel, ParallelText, ReadOptions, Remarks
from nmt.text.languages import bare_name, plain_tag, unpacked_name
from nmt.text.lines import MAX_LINE, InputFile, decode_text, open_bytes, read_lines, read_text

_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)  # a sentence may be just a number
_SPACE = re.compile(r"[\s\ufeff]*")
_SURROGATE = re.compile("[\ud800-\udfff]")

JsonItem = tuple[int, Any]  # with its line, or its number where several share a line


def read_json(path: InputFile, options: ReadOptions) -> ParallelText:
    try:
        return _read_rows(path, options)
    except UsageError:
        if not holds_messages(path, options.encoding):
            raise
    raise NotParallel(f"{path} holds one side; give the source's and the target's file together")


def _read_rows(path: InputFile, options: ReadOptions) -> ParallelText:
    items, kind = json_items(path, options.encoding)
    first = list(islice(items, 1))
    if first and isinstance(first[0][1], list):
        return pick_from_rows(
            table_rows(_row(*each, path) for each in chain(first, items)), path, options, kind
        )
    records = (_record(line, item, path) for line, item in chain(first, items))
    return pick_from_records(records, path, options, Remarks(str(path), options.left_out), kind)


def json_items(path: InputFile, encoding: str) -> tuple[Iterator[JsonItem], str]:
    """The values that stand for rows, and the layout's name."""
    with open_bytes(path) as stream:
        start = "".join(islice(decode_text(stream, str(path), encoding), 16)).lstrip("\ufeff \t\r\n")
    first, _, rest = start.replace("\r", "\n").partition("\n")
    try:
        value = _DECODER.decode(first)
    except (ValueError, RecursionError):
        value = None
    is_alone = not rest.strip()
    if start.startswith("[") and (value is None or is_alone):
        return _array(path, encoding), "JSON"
    if start.startswith("{") and (value is None or is_alone and _inner_items(value) is not None):
        whole = _decode(read_text(path, encoding), 1, path)
        if (inner := _inner_items(whole)) is None:
            return iter([(1, whole)]), "JSON"
        return enumerate(inner, 1), "JSON"
    lines = enumerate(read_lines(path, encoding), 1)
    return ((number, _decode(line, number, path)) for number, line in lines if line.strip()), "JSON Lines"


def holds_messages(path: InputFile, encoding: str) -> bool:
    """Whether it is one object of a program's texts by key, where a corpus would have records."""
    start = "".join(islice(filter(str.strip, read_lines(path, encoding)), 2)).lstrip()
    with suppress(ValueError, RecursionError):
        if _DECODER.raw_decode(start)[1] < len(start.rstrip()):  # JSON Lines
            return False
    if not start.startswith("{") or unpacked_name(path).suffix.lower() != ".json":
        return False
    names = list(_names(_decode(read_text(path, encoding), 1, path), ""))
    fields = sum(
        not bare_name(name) or name.isdigit() or name.lower() in SIDE_NAMES or bool(plain_tag(name))
        for name in names
    )
    return 2 * fields < len(names) or not names


def _names(value: Any, name: str) -> Iterator[str]:
    """Of its strings. Those in an array have none."""
    if isinstance(value, dict):
        yield from chain.from_iterable(_names(each, key) for key, each in value.items())
    elif isinstance(value, list):
        yield from ("" for each in value for _ in _names(each, ""))
    elif isinstance(value, str):
        yield name


def _decode(text: str, line: int, path: InputFile) -> Any:
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        raise _invalid(error, line, path) from None


def _invalid(error: Exception, line: int, path: InputFile) -> UsageError:
    if isinstance(error, json.JSONDecodeError):
        return UsageError(f"{path}, line {line + error.lineno - 1}: not valid JSON: {error.msg}")
    return UsageError(f"{path}, line {line}: the JSON is nested too deeply")


def _inner_items(whole: dict[str, Any]) -> list[Any] | None:
    """Of `{"data": [...]}`, or of an object of columns."""
    lists = {name: value for name, value in whole.items() if isinstance(value, list) and value}
    tables = [value for value in lists.values() if isinstance(value[0], dict | list)]
    if len(tables) == 1 and "translations" not in lists:
        return tables[0]
    if len(whole) < 2 or "translation" in whole:
        return None
    if len(lists) == len(whole) and len(set(map(len, lists.values()))) == 1:
        return [dict(zip(whole, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    return _items_of_objects(whole)


def _items_of_objects(whole: dict[str, Any]) -> list[Any] | None:
    """Records by key or, as pandas saves them, columns whose cells are numbered."""
    objects = list(whole.values())
    if not all(isinstance(each, dict) for each in objects) or all(map(is_extension_entry, objects)):
        return None
    if not all(map(str.isdigit, objects[0])):
        return objects
    rows: dict[str, dict[str, Any]] = {}
    for name, column in whole.items():
        for key, cell in column.items():
            rows.setdefault(key, {})[name] = cell
    return list(rows.values())


def _array(path: InputFile, encoding: str) -> Iterator[JsonItem]:
    """Streams the items, holding no more than two of the longest that are allowed."""
    with open_bytes(path) as stream:
        chunks = decode_text(stream, str(path), encoding)
        text, at, line, previous, at_end = "", 0, 1, 0, False
        for number in count(1):
            while not at_end and len(text) - at < MAX_LINE:
                arrived = list(islice(chunks, 16))
                text, at, at_end = "".join([text[at:], *arrived]), 0, not arrived
            mark = _skip_spaces(text, at)
            start = _skip_spaces(text, mark + 1)
            line += text.count("\n", at, start)
            closes = mark if number > 1 else start
            if text.startswith("]", closes) and not any(map(str.strip, chain([text[closes + 1 :]], chunks))):
                return
            if text[mark : mark + 1] != ("," if number > 1 else "["):
                raise UsageError(
                    f"{path}, line {line}: not valid JSON: expecting a comma, or the array's end"
                )
            try:
                item, at = _DECODER.raw_decode(text, start)
            except (ValueError, RecursionError) as error:
                problem = _invalid(error, line - text.count("\n", 0, start), path)
                limit = f", or an item is longer than the limit of {MAX_LINE:,} characters"
                raise UsageError(f"{problem}{'' if at_end else limit}") from None
            previous = max(line, previous + 1)
            yield previous, item
            line += text.count("\n", start, at)


def _skip_spaces(text: str, at: int) -> int:
    match = _SPACE.match(text, at)
    return match.end() if match else at


def _row(line: int, item: Any, path: InputFile) -> tuple[int, list[str]]:
    if not isinstance(item, list):
        raise UsageError(f"{path}, line {line}: not an array, as the first row is")
    return line, [checked(cell, line, path) if isinstance(cell, str) else "" for cell in item]


def _record(line: int, item: Any, path: InputFile) -> TextRecord:
    if not isinstance(item, dict):
        raise NotParallel(f"{path}, line {line}: not an object with a source and a target")
    texts = texts_of(item)
    checked("".join([*texts, *texts.values()]), line, path)
    return line, texts


def checked(text: str, line: int, path: InputFile) -> str:
    if not text.isascii() and _SURROGATE.search(text):
        raise UsageError(f"{path}, line {line}: a \\u escape is half of a surrogate pair")
    return text


def texts_of(record: Mapping[str, Any]) -> dict[str, str]:
    """Its own, or those under `translation`, in each of Hugging Face's layouts."""
    for name, value in record.items():
        if isinstance(value, dict) and name.strip().casefold() == "translation":
            languages, texts = value.get("language"), value.get("translation")
            if isinstance(languages, list) and isinstance(texts, list):
                value = dict(reversed(list(zip(map(str, languages), texts, strict=False))))
                value = dict(sorted(value.items()))
            record = value | {"split": record.get("split")}
            break
    return {name: value for name, value in record.items() if isinstance(value, str)}
