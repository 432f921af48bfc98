"""A program's messages, whose spaces, line ends, columns, options and access keys all have a meaning."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import regex

from nmt.documents.coded import ANY_CODE, CodeTable, translate_coded
from nmt.documents.formats import DocumentJob
from nmt.documents.inline import Role
from nmt.documents.resegmentation import rewrapped
from nmt.documents.wrapping import NARROWEST_WRAP, columns, ends_sentence, running_on, unwrapped
from nmt.spans import patterns
from nmt.text.languages import any_language_of
from nmt.text.words import LETTER

HANGING = 4  # columns; a line with less indent does not hang under a table's last column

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
_ALIKE = {"nb": "no"}


class Message(NamedTuple):
    text: str
    codes: CodeTable
    reflows: bool = False  # a line end with an indent after it is only a space, as in XML


@dataclass
class _Paragraph:
    before: str  # the space or separator
    lines: list[str]
    line_break: str = ""
    text: str = ""  # as the translator gets it


def other_language(source: str, target: str, job: DocumentJob) -> str | None:
    """The end of a message, if a file's languages are not the model's. Regions and unknown names pass."""
    for way, named, own in (("from", source, job.source_language), ("into", target, job.target_language)):
        codes = [any_language_of(name) for name in (named, own) if name]
        if len(codes) == 2 and all(codes) and len({_ALIKE.get(code or "", code) for code in codes}) == 2:
            return f"is to be translated {way} {named[:30]}, and the model translates {way} {own}"
    return None


def translate_messages(messages: Sequence[Message], job: DocumentJob) -> list[str]:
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
        results.append(message.text if is_same else "".join(_laid_out(*pair) for pair in pairs))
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
