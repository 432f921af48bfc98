"""XLIFF 1.2 and 2: fills the empty targets, and marks them as needing review."""

import logging
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from nmt.documents.coded import CodeTable
from nmt.documents.job import DocumentJob
from nmt.documents.languages import other_language
from nmt.documents.messages import Message, translate_messages
from nmt.documents.splicing import Splice, spliced
from nmt.documents.xliff_inline import SourceContent
from nmt.documents.xml_spans import XmlSpan, read_xml
from nmt.errors import UsageError
from nmt.formats.safe_xml import xml_text
from nmt.formats.xliff import NEEDS_REVIEW, UNTRANSLATED
from nmt.text.language_codes import standard_code
from nmt.text.languages import any_language_of

log = logging.getLogger(__name__)

SETTLED = {"final", "signed-off", "reviewed"}  # a target in such a state is empty on purpose
MARKS_1 = {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
MARKS_2 = {"state": "translated", "subState": NEEDS_REVIEW}


class _Vacancy(NamedTuple):
    """A source, and the edits that give its translation a place."""

    source: XmlSpan
    keeps_spaces: bool
    fill: Callable[[str], list[Splice]]


def translate(content: bytes, job: DocumentJob) -> bytes:
    text, root, encoding = read_xml(content, job)
    if root.name != "xliff":
        raise UsageError(f"{job.name} is not XLIFF: its root element is {root.name[:30]}")
    vacancies, edits = [], []
    for holder, keys in _holders(root, job):
        found = list(_vacancies(text, holder, True, root["xml:space"] == "preserve"))
        if found and not holder[keys[1]] and (job.target_language or holder is root):
            language = job.target_language or ""  # version 2 must name one, if only as undetermined
            language = standard_code(language) if any_language_of(language) else "und" * (holder is root)
            edits += [holder.setting({keys[1]: language})] * bool(language)
        vacancies += found
    if not vacancies:
        log.warning(f"{job.name}: no target was filled, and existing translations are left alone")
        return content
    messages, newline = [], "\r\n" if "\r\n" in text else "\n"
    for source, keeps_spaces, _ in vacancies:
        codes = CodeTable(job.name, lambda text: xml_text(text).replace("\n", newline))
        messages.append(Message(SourceContent(text, codes).read(source), codes, not keeps_spaces))
    for vacancy, message, answer in zip(vacancies, messages, translate_messages(messages, job), strict=True):
        edits += vacancy.fill(
            _inner(text, vacancy.source) if answer == message.text else message.codes.written(answer)
        )
    return spliced(text, sorted(set(edits))).encode(encoding, "xmlcharrefreplace")


def _holders(root: XmlSpan, job: DocumentJob) -> list[tuple[XmlSpan, tuple[str, str]]]:
    """The elements that name the model's languages or none, with the attributes that do so."""
    is_2 = root["version"].startswith("2") or bool(root["srcLang"])
    keys = ("srcLang", "trgLang") if is_2 else ("source-language", "target-language")
    faults = {
        each: other_language(each[keys[0]], each[keys[1]], job)
        for each in ([root] if is_2 else root.elements("file"))
    }
    if fault := next(filter(None, faults.values()), None):
        if all(faults.values()):
            raise UsageError(f"{job.name} {fault}")
        log.warning(f"{job.name}: a part is left alone, which {fault}")
    return [(holder, keys) for holder, fault in faults.items() if not fault]


def _vacancies(text: str, element: XmlSpan, translates: bool, keeps_spaces: bool) -> Iterator[_Vacancy]:
    translates = {"yes": True, "no": False}.get(element["translate"], translates)
    keeps_spaces = {"preserve": True, "default": False}.get(element["xml:space"], keeps_spaces)
    if element.name not in ("trans-unit", "segment"):
        for child in element.elements("file", "body", "group", "trans-unit", "unit", "segment"):
            yield from _vacancies(text, child, translates, keeps_spaces)
        return
    source, target = element.find("source"), element.find("target")
    state = element["state"] or (target["state"] if target else "")
    is_settled = state in SETTLED or element["approved"] == "yes"
    if not source or not translates or is_settled or element["restype"] == "x-gettext-domain-header":
        return
    keeps_spaces |= source["xml:space"] == "preserve"
    is_new = state in UNTRANSLATED or state == "initial"  # tools copy the source there as a start
    segmented = element.find("seg-source")
    if segmented and target and (sentences := list(_sentences(target))):
        sources = {each["mid"]: each for each in _sentences(segmented)}
        for sentence in sentences:
            if (own := sources.get(sentence["mid"])) and _is_vacant(text, own, sentence, is_new):
                yield _Vacancy(own, keeps_spaces, _filling_sentence(target, sentence))
    elif _is_vacant(text, source, target, is_new):
        yield _Vacancy(
            segmented or source, keeps_spaces, _filling(text, element, segmented or source, target)
        )


def _sentences(element: XmlSpan) -> Iterator[XmlSpan]:
    for child in element.elements():
        yield from [child] if child["mtype"] == "seg" else _sentences(child)


def _inner(text: str, element: XmlSpan) -> str:
    return text[element.inner_start : element.inner_end]


def _is_blank(element: XmlSpan) -> bool:
    return all(not (each.strip() if isinstance(each, str) else each.name) for each in element.children)


def _is_vacant(text: str, source: XmlSpan, target: XmlSpan | None, is_new: bool) -> bool:
    if _is_blank(source):
        return False
    return not target or _is_blank(target) or (is_new and _inner(text, target) == _inner(text, source))


def _filling_sentence(target: XmlSpan, sentence: XmlSpan) -> Callable[[str], list[Splice]]:
    return lambda content: [target.setting(MARKS_1), sentence.holding(content, {})]


def _filling(
    text: str, unit: XmlSpan, source: XmlSpan, target: XmlSpan | None
) -> Callable[[str], list[Splice]]:
    marks, edits = ({}, [unit.setting(MARKS_2)]) if unit.name == "segment" else (MARKS_1, [])
    if target:
        return lambda content: [*edits, target.holding(content, marks)]
    indent = re.findall(r"(?:\r?\n[ \t]*)?\Z", text[max(source.start - 200, 0) : source.start])[0]
    new = XmlSpan(source.prefix, "target", f"<{source.prefix}target>", source.end, source.end, source.end)
    marks = marks | ({"xml:space": source["xml:space"]} if source["xml:space"] else {})
    return lambda content: [*edits, Splice(source.end, source.end, indent + new.holding(content, marks).text)]
