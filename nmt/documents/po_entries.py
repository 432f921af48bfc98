"""Finds a PO file's entries and where they are. polib would lay the whole file out anew."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn

from nmt.errors import UsageError

WIDTH = 79  # gettext's

_STRING = r'"((?:[^"\\\r\n]|\\[^\r\n])*+)"'
_TOKEN = re.compile(
    r"\s++|(?P<comment>#[^\r\n]*+)"
    rf"|(?P<keyword>domain|msgctxt|msgid_plural|msgid|msgstr(?:\[\d{{1,2}}\])?)(?:\s*+{_STRING})++"
)
_ESCAPE = re.compile(rb"\\(?:([0-7]{1,3})|x([0-9a-fA-F]{1,2})|(.))")
_ESCAPES = dict(zip('abfnrtv"\\', '\a\b\f\n\r\t\v"\\', strict=True))
_ESCAPED = {ord(character): f"\\{letter}" for letter, character in _ESCAPES.items()}


class PoField(NamedTuple):
    text: str
    start: int
    end: int


@dataclass
class PoEntry:
    line: int = 0
    flags: list[str] = field(default_factory=list)
    flags_at: int | None = None  # after the last `#,`
    start: int | None = None  # after the comments that come before flags
    fields: dict[str, PoField] = field(default_factory=dict)

    def __getitem__(self, keyword: str) -> str:
        return self.fields[keyword].text if keyword in self.fields else ""

    @property
    def translations(self) -> list[PoField]:
        return [each for keyword, each in self.fields.items() if keyword.startswith("msgstr")]

    @property
    def is_header(self) -> bool:
        return not self["msgid"] and "msgctxt" not in self.fields

    def may_follow(self) -> tuple[str, ...]:
        last = next(reversed(self.fields), "")
        if "msgid_plural" in self.fields:
            return (f"msgstr[{len(self.translations)}]",)
        following = {"": ("msgid", "msgctxt"), "msgctxt": ("msgid",), "msgid": ("msgstr", "msgid_plural")}
        return following.get(last, ())


def read_entries(source: str, name: str, encoding: str) -> Iterator[PoEntry]:
    """Without the obsolete ones."""

    def refuse(cause: str) -> NoReturn:
        raise UsageError(f"{name}, line {line}: not valid PO syntax: {cause}") from None

    entry, at, line = PoEntry(), 0, 1
    while at < len(source):
        if not (token := _TOKEN.match(source, at)):
            refuse(f"cannot read {source[at : at + 30].splitlines()[0]!r}")
        keyword, comment = token["keyword"], token["comment"]
        if entry.translations and (comment or (keyword and not keyword.startswith("msgstr"))):
            yield entry
            entry = PoEntry()
        if comment:
            entry = _with_comment(entry, comment, at)
        elif keyword and keyword != "domain":
            if keyword not in entry.may_follow():
                refuse(f"{keyword} stands where {(*entry.may_follow(), 'msgid')[0]} is expected")
            try:
                text = _unescaped("".join(re.findall(_STRING, token[0])), encoding)
            except (KeyError, ValueError):
                refuse("a backslash starts no known escape")
            entry.fields[keyword] = PoField(text, *token.span())
            entry.line, entry.start = entry.line or line, at if entry.start is None else entry.start
        at, line = token.end(), line + token[0].count("\n")
    if entry.translations:
        yield entry
    elif entry.fields:
        refuse("the file ends before its last msgstr")


def _with_comment(entry: PoEntry, comment: str, at: int) -> PoEntry:
    if comment.startswith("#~") and not entry.fields:
        return PoEntry()
    if comment.startswith("#,"):
        entry.flags += [flag.strip() for flag in comment[2:].split(",")]
        entry.flags_at = at + 2
    elif comment.startswith("#|") and entry.start is None:
        entry.start = at
    return entry


def _unescaped(text: str, encoding: str) -> str:
    """A numeric escape is a byte."""

    def byte(found: re.Match[bytes]) -> bytes:
        if found[3]:
            return _ESCAPES[found[3].decode()].encode()
        return bytes([int(found[1], 8) if found[1] else int(found[2], 16)])

    escapes = r"(?:\\(?:[0-7]{1,3}|x[0-9a-fA-F]{1,2}|.))++"
    return re.sub(escapes, lambda run: _ESCAPE.sub(byte, run[0].encode()).decode(encoding), text)


def written_field(keyword: str, text: str, newline: str, wraps: bool = True) -> str:
    """Laid out much as gettext does it."""
    lines = [line.translate(_ESCAPED) for line in re.findall(r"[^\n]*\n|[^\n]+", text)] or [""]
    if len(lines) > 1 or (wraps and len(f'{keyword} "{lines[0]}"') > WIDTH):
        wrapper = textwrap.TextWrapper(
            WIDTH - 2, drop_whitespace=False, break_long_words=False, break_on_hyphens=False
        )
        lines = ["", *(part for line in lines for part in (wrapper.wrap(line) if wraps else [line]))]
    return f"{keyword} " + newline.join(f'"{line}"' for line in lines)
