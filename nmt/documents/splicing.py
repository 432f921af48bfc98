"""For the formats that are text: writes translations into the source, and leaves every other character."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import regex

from nmt.documents.formats import DocumentJob
from nmt.documents.inline import Piece, Wording
from nmt.documents.passages import Change, Passage, translate_passages
from nmt.documents.wrapping import WIDEST, columns, wrapped
from nmt.text.words import CJK

Escape = Callable[[str, str], str]  # of new text, given what was written just before it

_LINE_BREAK = re.compile(r"(?<![ \t])[ \t]*+((?:\r\n?|\n)[ \t]*+)")
_BREAK_IN_QUOTATION = re.compile(r"(?<![ \t])[ \t]*+((?:\r\n?|\n)[ \t>]*+)")
_BREAK_IN_TEXT = re.compile(r"(?<![ \t])[ \t]*+[\r\n][ \t\r\n]*+")
# No format takes such a line for a list, a heading or a table.
_MAY_START_LINE = regex.compile(
    r"""(?:[*_]{1,3}|[\p{Pi}\p{Pf}„"'(]|\[)?\p{L}(?![.)]\Z)|\d++(?![.)])|`[^`]|<(?:[abi]|em|strong|span|code)\b"""
)


class Splice(NamedTuple):
    start: int
    end: int
    text: str


@dataclass
class Fragment:
    """Pieces whose places are in `source`."""

    source: str
    pieces: list[Piece]
    escape: Escape
    inner: list["Fragment"] = field(default_factory=list)  # texts inside its codes, such as attributes
    changes: list[Change] = field(default_factory=list)
    line: int = 1  # of the document, where its source starts
    settings: list[Splice] = field(default_factory=list)  # edits inside its codes, such as a language's name

    def with_inner(self) -> Iterator["Fragment"]:
        yield self
        for each in self.inner:
            yield from each.with_inner()

    def edits(self, more: Sequence[Splice] = ()) -> list[Splice]:
        """In order. `more` are further ones inside codes."""
        inner = sorted([*more, *self.settings, *(edit for each in self.inner for edit in each.edits())])
        edits, taken = [], 0
        for first, last, pieces in self.changes:
            start, end = self.pieces[first].start, self.pieces[last - 1].end
            text = self._laid_out(self._words(pieces, inner), self.pieces[first:last])
            edits += [*inner[taken : bisect_left(inner, (start,))], Splice(start, end, text)]
            taken = bisect_left(inner, (end,))
        return edits + inner[taken:]

    def _words(self, pieces: Passage, inner: Sequence[Splice]) -> list[str]:
        """As they are written, and parted wherever a line may break."""
        words: list[list[str]] = [[]]
        before = ""
        for piece in pieces:
            if isinstance(piece, Wording) and piece.start < 0:
                before = self.escape(piece.text, before)
                first, *others = before.split(" ")
            else:
                inside = inner[bisect_left(inner, (piece.start,)) : bisect_left(inner, (piece.end,))]
                before = first = spliced(self.source, inside, piece.start, piece.end)
                others = []
            words[-1].append(first)
            words += [[word] for word in others]
        joined: list[list[str]] = []
        for word in map("".join, words):
            if joined and not _MAY_START_LINE.match(word):
                joined[-1].append(word)
            else:
                joined.append([word])
        return list(map(" ".join, joined))

    def _laid_out(self, words: list[str], old: Passage) -> str:
        breaks = [
            found
            for piece in old
            if isinstance(piece, Wording)
            for found in (_LINE_BREAK if piece.text.strip() else _BREAK_IN_QUOTATION).finditer(
                self.source, piece.start, piece.end
            )
        ]
        if not breaks:
            return " ".join(words)
        start, end = old[0].start, old[-1].end
        starts, ends = [start, *(each.end() for each in breaks)], [*(each.start() for each in breaks), end]
        lines = [self.source[first:last] for first, last in zip(starts, ends, strict=True)]
        lines = [part for line in lines for part in line.splitlines() or [""]]  # at hard breaks too
        column = columns(re.split("[\r\n]", self.source[max(start - WIDEST, 0) : start])[-1])
        return wrapped(words, lines, column, breaks[-1][1])


def translate_all(fragments: Sequence[Fragment], job: DocumentJob) -> None:
    """Fills in their `changes`."""
    every = [(each, fragment) for fragment in fragments for each in fragment.with_inner()]
    line_ends = cache(lambda source: [found.start() for found in re.finditer(r"\r\n?|\n", source)])

    def line_of(number: int, piece: Piece) -> int:
        outer = every[number][1]
        return outer.line + bisect_left(line_ends(outer.source), piece.start)

    results = translate_passages([each.pieces for each, _ in every], job, line_of)
    for (each, _), result in zip(every, results, strict=True):
        each.changes = result.changes


def spliced(source: str, edits: Sequence[Splice], start: int = 0, end: int | None = None) -> str:
    parts = []
    for edit in edits:
        parts += [source[start : edit.start], edit.text]
        start = edit.end
    return "".join([*parts, source[start:end]])


def texts(source: str, start: int, end: int, decode: Callable[[str], str] = str) -> list[Piece]:
    """A stretch of text, with the white space at its ends apart, since that stays as it is."""
    whole = source[start:end]
    first = end - len(whole.lstrip())
    last = max(start + len(whole.rstrip()), first)
    core = decode(_BREAK_IN_TEXT.sub(lambda found: gap_at(found.string, *found.span()), source[first:last]))
    parts = [
        Wording(gap_at(source, start, first), start, first),
        Wording(core, first, last),
        Wording(gap_at(source, last, end), last, end),
    ]
    return [part for part in parts if part.start < part.end]


def gap_at(source: str, start: int, end: int) -> str:
    """What white space is to a reader. Chinese and Japanese wrap anywhere, and no space is meant."""
    wraps = "\n" in source[start:end] and start and CJK.match(source, start - 1) and CJK.match(source, end)
    return "" if wraps else " "
