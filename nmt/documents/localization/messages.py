"""A program's messages, whose spaces, line ends, columns, options, keys and directives all have a meaning."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from os.path import commonprefix
from typing import NamedTuple

import regex

from nmt.documents.coded import ANY_CODE, CodeTable, translate_coded
from nmt.documents.formats import ORIGINS, DocumentJob, Doubt
from nmt.documents.inline import Role
from nmt.documents.localization.directives import FormatString, count_in
from nmt.documents.wrapping import NARROWEST_WRAP, columns, ends_sentence, rewrapped, running_on, unwrapped
from nmt.spans import patterns
from nmt.text.words import LETTER
from nmt.translate.results import Origin

HANGING = 4  # columns; a line with less indent does not hang under a table's last column
UNFILLED = "not filled, as the translation's placeholders were not the message's"

_PROTECTED = f"(?:{patterns.markup().pattern}\n)(*SKIP)(*FAIL)"
_GAP = regex.compile(
    rf"""(?:(?<=^|\|)(?:\{{[\d, ]++\}}|[\[\]]-?(?:\d+|Inf), ?(?:\d+|Inf|\*)[\[\]]))\s*+  # Symfony's ranges
    | {_PROTECTED}
    | (?<=[.!?;,][)"']?)[ ]{{2}}(?=[^\s-])(*SKIP)(*FAIL)  # as a typist parts sentences
    | (?:^|\s*+(?<=\n))[\#>][ \t]++ | \s*+[|\x00-\x08\x0e-\x1b\x7f]\s*+
    | \s{{2,}}+ | [\t-\r\x1c-\x1f\x85\u2028\u2029] | ^\s | \s\Z""",
    regex.VERBOSE,
)
_WRAP = regex.compile(r"[ \t]*+\r?\n([#>]?[ \t]*+)")
_DEFINITION = regex.compile(r".{1,30} = |\S+ - ")
_ITEM = regex.compile(r"[-*•+]|\d{1,2}[.)] |[a-z]\) ")
_COMPUTER_WORD = regex.compile(
    rf"""(?<![^\s(\['"`‘“„»«,/|])--?[A-Za-z][-A-Za-z0-9]*+(?:\[?=[-\w]++\]?)?     # --color[=WHEN]
    | {_PROTECTED} | (?<![\w.,])\d[\d.,]*+[ ]?%%
    | (?<![\w/-])[-\w]{{2,}}+(?:\.[a-z]\w++)++(?!\()                             # setup.py
    | ^[A-Za-z](?=[ ]-[ ]) | [(\[]\w(?:/[\w?])++[)\]]                            # keys to press""",
    regex.VERBOSE,
)


class Message(NamedTuple):
    text: str
    codes: CodeTable
    reflows: bool = False  # a line end with an indent after it is only a space, as in XML


class Blank(NamedTuple):
    source: str
    formats: list[FormatString]
    line: int | None
    example: int | None = None  # of the counts that it is for


class Filling(NamedTuple):
    text: str  # empty if a program could not use it
    doubts: list[Doubt]
    origins: list[Origin]
    is_copy: bool

    @classmethod
    def joined(cls, parts: Collection["Filling"]) -> "Filling":
        """Of a whole entry, from those of its forms or sentences."""
        doubts = [doubt for part in parts for doubt in part.doubts]
        origins = [origin for part in parts for origin in part.origins]
        return cls("", doubts, origins, all(part.is_copy for part in parts))

    @property
    def origin(self) -> Origin | None:
        """The least trusted."""
        return next((origin for origin in ORIGINS if origin in self.origins), None)

    @property
    def is_unreadable(self) -> bool:
        return any(doubt.is_unreadable for doubt in self.doubts)


@dataclass
class _Paragraph:
    before: str  # the space or separator
    lines: list[str]
    line_break: str = ""
    text: str = ""  # as the translator gets it


def translate_messages(messages: Sequence[Message], job: DocumentJob) -> list[Filling]:
    parted = [list(_paragraphs(message)) for message in messages]
    texts = [
        (_prepared(paragraph, message.codes), message.codes)
        for message, paragraphs in zip(messages, parted, strict=True)
        for paragraph in paragraphs
    ]
    answers = iter(translate_coded(texts, job))
    results = []
    for message, paragraphs in zip(messages, parted, strict=True):
        pairs = [(paragraph, next(answers)) for paragraph in paragraphs]
        is_same = all(paragraph.text == answer for paragraph, answer in pairs)
        text = message.text if is_same else "".join(_laid_out(*pair) for pair in pairs)
        codes = message.codes
        results.append(Filling(codes.written(text), codes.doubts, codes.origins, text == message.text))
    return results


def _paragraphs(message: Message) -> Iterator[_Paragraph]:
    text = message.text
    if _has_branches(text):
        yield _Paragraph("", [text])
        return
    gaps = [found.span() for found in _GAP.finditer(text)]
    runs_on = running_on(ANY_CODE.sub("", text).split("\n")) if "\n" in text else []
    paragraph, line, read, before = _Paragraph("", []), 0, 0, "\n"
    for (start, end), (following, _) in pairwise([*gaps, (len(text), 0)]):
        last, gap, coming = text[read:start], text[start:end], text[end:following]
        paragraph.lines.append(last)
        wrap = _WRAP.fullmatch(gap) if last and coming else None
        if wrap and (
            (message.reflows and wrap[1])
            or (_is_aligned(before, last, wrap[1]) and _goes_on(last, coming, wrap[1], runs_on[line]))
        ):
            paragraph.line_break = gap
        else:
            yield paragraph
            paragraph = _Paragraph(gap, [])
        line, read, before = line + gap.count("\n"), end, gap if start else f"\n{gap}"
    paragraph.lines.append(text[read:])
    yield paragraph


def _has_branches(text: str) -> bool:
    """An ICU plural or select, whose syntax the translator must see whole."""
    return any(found["branch"] for found in patterns.protected().finditer(text))


def _is_aligned(before: str, last: str, indent: str) -> bool:
    """A line with an indent of its own is a command or the like, unless it hangs under an item or column."""
    _, starts_line, own_indent = before.rpartition("\n")
    if starts_line and not _ITEM.match(last):
        return indent == own_indent or HANGING < len(own_indent) < len(indent)
    return len(indent.expandtabs()) >= (len(own_indent) + 2 if starts_line else HANGING)


def _goes_on(last: str, coming: str, indent: str, is_prose: bool) -> bool:
    if _ITEM.match(coming) or _DEFINITION.match(coming) or not LETTER.search(last) or last.endswith(":"):
        return False
    starts_small = coming.lstrip("(")[:1].islower()
    if ends_sentence(last):
        return is_prose and starts_small
    hangs = len(indent.expandtabs()) > 2 * HANGING and " " in last
    return is_prose or (starts_small and (hangs or columns(last) >= NARROWEST_WRAP))


def _prepared(paragraph: _Paragraph, codes: CodeTable) -> str:
    text = paragraph.text = unwrapped(paragraph.lines)
    if _has_branches(text):
        return text
    text = text.replace("  ", " ")
    paragraph.text = _COMPUTER_WORD.sub(lambda found: codes.add(Role.WORD, codes.escape(found[0])), text)
    return paragraph.text


def _laid_out(paragraph: _Paragraph, answer: str) -> str:
    if answer == paragraph.text:
        return paragraph.before + paragraph.line_break.join(paragraph.lines)
    if paragraph.line_break:
        width = max(*map(columns, paragraph.lines), NARROWEST_WRAP)
        answer = paragraph.line_break.join(rewrapped(answer, paragraph.lines, width))
    return paragraph.before + answer


def fill(blanks: Sequence[Blank], job: DocumentJob) -> Iterator[Filling]:
    """So that a program can use each: with its directives, and agreeing with its count."""
    counted = list(map(_counted, blanks))
    messages = [
        _message(text, blank, job)
        for blank, (with_count, _) in zip(blanks, counted, strict=True)
        for text in (blank.source, with_count)
    ]
    answers = iter(translate_messages(messages, job))
    for blank, (_, directive) in zip(blanks, counted, strict=True):
        plain, other = next(answers), next(answers)
        text = _inflected(plain.text, other.text, blank.example or 0, directive) if directive else plain.text
        job.review.counts.subtract(other.origins)  # it is no passage of the document
        yield Filling.joined([plain, other])._replace(
            text=_fitted(text, blank) or _fitted(plain.text, blank),
            origins=plain.origins + other.origins * (text != plain.text),
        )


def _counted(blank: Blank) -> tuple[str, str]:
    """The source with its example in the place of the count's directive, and that directive."""
    found = blank.example is not None and count_in(blank.source, blank.formats)
    if not found or re.search(rf"\b{blank.example}\b", blank.source):
        return "", ""
    return f"{blank.source[: found.start()]}{blank.example}{blank.source[found.end() :]}", found[0]


def _message(text: str, blank: Blank, job: DocumentJob) -> Message:
    """A directive that the translator knows is left to it, since a memory's sentence has it too."""
    codes, formats, parts, read = CodeTable(job.name, line=blank.line), blank.formats, [], 0
    for found in formats[0].directives(text) if formats else ():
        known = patterns.protected().match(text, found.start())
        unit = "%%" if text.startswith("%%", found.end()) else ""
        if unit or not known or known.end() != found.end():
            parts += [codes.text(text[read : found.start()]), codes.add(Role.WORD, found[0] + unit)]
            read = found.end() + len(unit)
    text = "".join([*parts, codes.text(text[read:])])
    return Message(text.replace("''", "'") if formats and "'" in formats[0].doubled else text, codes)


def _fitted(text: str, blank: Blank) -> str:
    for each in blank.formats if text != blank.source else ():
        text = text and (each.fitted(text, blank.source) or "")
    return text


def _inflected(plain: str, counted: str, count: int, placeholder: str) -> str:
    """`counted` translates the message with a real count in it, so its words agree with that count.

    It is used where it differs from `plain` only by endings and short words: `plain` may be from a memory.
    """
    counted, found = re.subn(rf"(?<![\w%.,]){count}(?![.,]?\d)", lambda _: placeholder, counted)
    ours, theirs = plain.split(), counted.split()
    if found != 1 or len(ours) != len(theirs):
        return plain
    for one, other in zip(ours, theirs, strict=True):
        longest = max(len(one), len(other))
        if longest > 4 and 2 * len(commonprefix([one, other])) < min(len(one), len(other)):
            return plain
    return counted
