"""One file for each format of parallel text. A file with any other suffix is a table."""

import re
from collections.abc import Callable
from importlib import import_module

from nmt.errors import UsageError
from nmt.formats.archives import check_expansion
from nmt.formats.reader import ParallelText, ReadOptions
from nmt.text.languages import unpacked_name
from nmt.text.lines import InputFile, open_bytes

FORMATS = {
    suffix: name
    for name, suffixes in {
        "table": ".csv .tsv .tab",
        "json": ".json .jsonl .ndjson",
        "spreadsheet": ".xlsx .xlsm .xlsb .xls .ods",
        "parquet": ".parquet",
        "po": ".po .pot",
        "tmx": ".tmx",
        "tbx": ".tbx",
        "xliff": ".xliff .xlf .sdlxliff .mqxliff .mxliff",
        "sgml": ".sgm .sgml",
        "xml": ".xml",
        "subtitles": ".srt .vtt",
        "unknown": ".zst .7z .rar .doc .docx .odt .pdf .mo .sdltm .numbers",
    }.items()
    for suffix in suffixes.split()
}
# Each is imported when a file needs it, so that plain text starts no slower for them.
READERS = {
    "json": "json_files.read_json",
    "spreadsheet": "spreadsheets.read_spreadsheet",
    "parquet": "parquet.read_parquet",
    "po": "po.read_po",
    "tmx": "tmx.read_tmx",
    "tbx": "tbx.read_tbx",
    "xliff": "xliff.read_xliff",
    "wmt": "wmt.read_wmt_pairs",
}
_XML_ROOTS = {
    "tmx": "tmx",
    "xliff": "xliff",
    "martif": "tbx",
    "tbx": "tbx",
    "dataset": "wmt",
    "mteval": "sgml",
}
_XML_ROOTS |= dict.fromkeys(["srcset", "refset", "tstset"], "sgml")
_MARKS = {
    "json": r"\A\s*[\[{]",
    "po": r"(?m)(?:^|\r)\s*(?:msgid\s|#)",
    "sgml": r"(?i)<(?:seg|doc|srcset|refset|tstset)\b",
    "subtitles": r"\d\s*--?>\s*\d|\AWEBVTT",
    **dict.fromkeys(["tmx", "tbx", "xliff", "xml"], r"\A\s*<"),
}


def format_of(path: InputFile, may_be_text: bool = False) -> str | None:
    """By its suffix. Where it `may_be_text`, as `train.srt` may be Sauri, the content must agree."""
    name = FORMATS.get(unpacked_name(path).suffix.lower())
    if name in (None, "table") or not (may_be_text or name in ("xml", "unknown", "sgml", "subtitles", "po")):
        return name
    with open_bytes(path) as stream:
        start = stream.read(4096)
    if name not in _MARKS:
        is_binary = b"\0" in start or start.startswith((b"%PDF", b"PAR1", b"\x28\xb5\x2f\xfd"))
        return name if is_binary else None
    text = re.sub(rb"[\0\x80-\xff]", b"", start).decode()  # the marks are ASCII, whatever the encoding
    if not re.search(_MARKS[name], text):
        return None
    root = re.search(r"<(?:\w+:)?(\w+)", re.sub(r"(?s)<!--.*?-->", "", text)) if name == "xml" else None
    return _XML_ROOTS.get(root[1].lower(), name) if root else name


def read_parallel(path: InputFile, options: ReadOptions) -> ParallelText:
    """From one file that holds both sides."""
    name = format_of(path)
    if name in ("sgml", "subtitles"):
        raise UsageError(f"{path} holds one side; give the source's and the target's file together")
    if name == "xml":
        raise UsageError(f"{path} is XML, but not TMX, TBX, XLIFF or a WMT test set")
    check_format(path, name)
    module, _, function = READERS.get(name or "", "tables.read_table").partition(".")
    reader: Callable[..., ParallelText] = getattr(import_module(f"{__name__}.{module}"), function)
    return reader(path, options)


def check_format(path: InputFile, name: str | None) -> None:
    """Plain text and tables cost no more than their lines, and have a wider limit as those are read."""
    if name == "unknown":
        raise UsageError(
            f"cannot read {path}: unpack it first, or save its text in a format such as CSV or TMX"
        )
    if name not in (None, "table"):
        check_expansion(path)
