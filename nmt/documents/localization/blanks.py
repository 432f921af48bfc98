"""Translates a message so that a program can use it: with its directives, and agreeing with its count."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nmt.documents.coded import CodeTable
from nmt.documents.formats import DocumentJob, Doubt
from nmt.documents.inline import Role
from nmt.documents.localization.directives import FormatString, count_in
from nmt.documents.localization.messages import Message, translate_messages
from nmt.documents.localization.plurals import inflected
from nmt.spans.patterns import protected
from nmt.translate.results import Origin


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


def fill(blanks: Sequence[Blank], job: DocumentJob) -> Iterator[Filling]:
    counted = list(map(_counted, blanks))
    messages = [
        _message(text, blank, job)
        for blank, (with_count, _) in zip(blanks, counted, strict=True)
        for text in (blank.source, with_count)
    ]
    answers = zip(messages, translate_messages(messages, job), strict=True)
    for blank, (_, placeholder) in zip(blanks, counted, strict=True):
        own = next(answers), next(answers)
        plain, with_count = (message.codes.written(text) for message, text in own)
        agreeing = inflected(plain, with_count, blank.example or 0, placeholder) if placeholder else plain
        first, second = (message.codes.origins for message, _ in own)
        job.review.counts.subtract(second)  # it is no passage of the document
        yield Filling(
            _fitted(agreeing, blank) or _fitted(plain, blank),
            [doubt for message, _ in own for doubt in message.codes.doubts],
            first + second * (agreeing != plain),
            all(message.text == text for message, text in own),
        )


def report_unfilled(places: Sequence[str], job: DocumentJob) -> None:
    if places:
        job.review.leave_out(
            f"{job.name}, {places[0]}: not filled, as the translation's placeholders were not "
            f"the message's ({len(places):,} in all)"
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
        known = protected().match(text, found.start())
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
