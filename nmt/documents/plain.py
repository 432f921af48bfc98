"""Plain text. Indents, list marks, quotation marks, columns and blank lines stay."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from nmt.documents.formats import DocumentJob, text_of
from nmt.documents.inline import Code, Piece, Role, Wording
from nmt.documents.splicing import Fragment, gap_at, spliced, texts, translate_all
from nmt.documents.wrapping import ends_sentence, is_hyphenated, running_on, sentence_starters

_LINE = re.compile(
    r"(?>[\ufeff\s>](?<![\r\n]))*+"
    r"(?P<item>(?:[-*+•◦▪·–—]|\#{1,6}|\(?(?:\d{1,3}(?:\.\d{1,3})*[.)]|[a-z]\))|\[[\dxX ]{1,3}\])[ \t]++)?"
    r"(?P<text>[^\r\n]*+)(?:\r\n?|\n|\Z)"
)
_COLUMN_GAP = re.compile(r"[ \t]{3,}+| ?[\t\f\v|│\x85\u2028\u2029] ?|\x1b\[[\d;]*+m")  # or a colour's code


class _Line(NamedTuple):
    start: int
    text_start: int
    text: str
    quotes: int
    item: str

    @property
    def end(self) -> int:
        return self.text_start + len(self.text)


def translate(content: bytes, job: DocumentJob) -> bytes:
    source = text_of(content, job.name, job.encoding)
    pieces: list[Piece] = []
    starters = sentence_starters(source)
    for (is_blank, _), block in groupby(_lines(source), lambda line: (not line.text, line.quotes)):
        pieces += [] if is_blank else _pieces(source, list(block), starters)
    fragment = Fragment(source, pieces, lambda text, _: text)
    translate_all([fragment], job)
    return spliced(source, fragment.edits()).encode()


def _lines(source: str) -> Iterator[_Line]:
    for line in _LINE.finditer(source):
        quotes = source.count(">", line.start(), line.start("text"))
        yield _Line(line.start(), line.start("text"), line["text"].rstrip(), quotes, line["item"] or "")


def _pieces(source: str, lines: list[_Line], starters: set[str]) -> Iterator[Piece]:
    shown = ["" if _COLUMN_GAP.search(line.text) else line.text for line in lines]
    joins = [False, *running_on(shown, [line.text_start - line.start for line in lines], starters)]
    in_list = False
    for at, line in enumerate(lines):
        before, start = lines[at - 1], line.text_start
        is_item = bool(line.item) and (in_list or not joins[at] or not _may_be_text(line.item, before.text))
        in_list |= is_item
        if joins[at] and not is_item:
            start -= len(line.item)
            space = "" if is_hyphenated(before.text) else gap_at(source, before.end, start)
            yield Wording(space, before.end, start)
        else:
            yield Code(Role.BOUNDARY, start, start)
        for gap in _COLUMN_GAP.finditer(source, line.text_start, line.end):
            yield from (*texts(source, start, gap.start()), Code(Role.BOUNDARY, *gap.span()))
            start = gap.end()
        yield from texts(source, start, line.end)


def _may_be_text(item: str, before: str) -> bool:
    """In the middle of a sentence, `3. ` is a date and `– ` a dash."""
    is_inside = not ends_sentence(before) and not before.endswith(":")
    return is_inside and (item[0] in "–—" or item.rstrip().removesuffix(".").isdecimal())
