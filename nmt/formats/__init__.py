"""One file for each format of parallel text. `formats.toml` says how each is known."""

import re
import tomllib
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from nmt.errors import UsageError
from nmt.formats.archives import check_expansion
from nmt.formats.reader import ParallelText, ReadOptions
from nmt.text.languages import unpacked_name
from nmt.text.lines import InputFile, open_bytes

FORMATS = tomllib.loads(Path(__file__).with_name("formats.toml").read_text("utf-8"))
MESSAGES = ("messages", "arb", "android")
ONE_SIDED = ("sgml", "subtitles", "usfm", *MESSAGES)
_BY_SUFFIX = {suffix: name for name, each in FORMATS.items() for suffix in each.get("suffixes", ())}
_BY_ROOT = {root: name for name, each in FORMATS.items() for root in each.get("roots", ())}


def format_of(path: InputFile, may_be_text: bool = False) -> str | None:
    """By its suffix. Where it `may_be_text`, as `train.srt` may be Sauri, the content must agree."""
    name = _BY_SUFFIX.get(unpacked_name(path).suffix.lower())
    if name in (None, "table") or not (may_be_text or name in ("xml", "unknown", "po", *ONE_SIDED)):
        return name
    with open_bytes(path) as stream:
        start = stream.read(4096)
    if "mark" not in FORMATS[name]:
        is_binary = b"\0" in start or start.startswith((b"%PDF", b"PAR1", b"\x28\xb5\x2f\xfd"))
        return name if is_binary else None
    text = re.sub(rb"[\0\x80-\xff]", b"", start).decode()  # the marks are ASCII, whatever the encoding
    if not re.search(FORMATS[name]["mark"], text):
        return None
    root = re.search(r"<(?:\w+:)?(\w+)", re.sub(r"(?s)<!--.*?-->", "", text)) if name == "xml" else None
    return _BY_ROOT.get(root[1].lower(), name) if root else name


def read_parallel(path: InputFile, options: ReadOptions) -> ParallelText:
    """From one file that holds both sides."""
    name = format_of(path)
    if name in ONE_SIDED:
        raise UsageError(f"{path} holds one side; give the source's and the target's file together")
    if name == "xml":
        raise UsageError(f"{path} is XML, but not TMX, TBX, XLIFF or a WMT test set")
    check_format(path, name)
    module, _, function = FORMATS[name or "table"]["reader"].rpartition(".")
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
