"""XLIFF 1.2 and 2: fills the empty targets, and marks them as needing review."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from nmt.documents.coded import CodeTable
from nmt.documents.formats import ORIGINS, DocumentJob, text_of
from nmt.documents.localization.messages import Filling, Message, translate_messages
from nmt.documents.localization.xliff_inline import TRANSLATED_INSIDE, Marks, SourceContent, marks_before
from nmt.documents.splicing import Splice, spliced
from nmt.errors import UsageError
from nmt.formats.reader import ReadOptions, Remarks
from nmt.formats.safe_xml import XmlReader, own_encoding
from nmt.formats.xliff import DOUBTFUL, NEEDS_REVIEW, UNITS, XliffUnit, sentences_in, xliff_units
from nmt.formats.xml_elements import XmlElement, xml_text
from nmt.text.language_codes import standard_code
from nmt.text.languages import any_language_of
from nmt.translate.results import Origin

log = logging.getLogger(__name__)

SETTLED = {"final", "signed-off", "reviewed"}  # a target in such a state is empty on purpose
# For a translation, a doubtful one, and a copy of text that could not be read.
MARKS_1 = (
    {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"},
    {"state": "needs-adaptation", "state-qualifier": "mt-suggestion"},
    {"state": "needs-translation"},
)
MARKS_2 = (
    {"state": "translated", "subState": NEEDS_REVIEW},
    {"state": "translated", "subState": DOUBTFUL},
    {"state": "initial"},
)
_AFTER_NOTES = re.compile(r"</(?:\w+:)?notes>|<(?:\w+:)?(?:originalData|segment|ignorable)\b")


class _Vacancy(NamedTuple):
    """A source or one of its sentences, and the element for its translation if there is one."""

    unit: XliffUnit
    source: XmlElement
    target: XmlElement | None


def translate(content: bytes, job: DocumentJob) -> bytes:
    text, encoding = _decoded(content, job)
    reader = XmlReader(Path(job.name), ReadOptions(), {*UNITS, "ignorable"}, text)
    units = list(xliff_units(reader))
    holders = _holders(reader.root, job)
    newline = "\r\n" if "\r\n" in text else "\n"
    vacancies: dict[XliffUnit, list[_Vacancy]] = {}
    messages, edits = [], set()
    for unit, marks in marks_before(units):
        holder = next((each for each in unit.ancestors if each in holders), None)
        if holder and (found := list(_vacancies(text, unit, marks))):
            vacancies[unit] = found
            messages += [_message(text, vacancy, marks, newline, job) for vacancy in found]
            edits.update(holders[holder])
    if not vacancies:
        log.warning(f"{job.name}: no target was filled, and existing translations are left alone")
        return content
    fillings = iter(translate_messages(messages, job))
    notes: dict[int, tuple[XliffUnit, list[str]]] = {}
    for unit, found in vacancies.items():
        own = {vacancy: next(fillings) for vacancy in found}
        whole = Filling.joined(own.values())
        grade = bool(whole.doubts) + (whole.is_copy and whole.is_unreadable)
        origin = whole.origin or "machine"
        for vacancy, filling in own.items():
            written = _inner(text, vacancy.source) if filling.is_copy else filling.text
            edits.update(_filled(text, vacancy, written, grade, origin))
        for note in [*[ORIGINS[origin]] * (origin != "machine"), *(doubt.message for doubt in whole.doubts)]:
            notes.setdefault(_place_of_notes(text, unit), (unit, []))[1].append(note)
    noted = [_notes(text, at, unit, said) for at, (unit, said) in notes.items()]
    in_order = sorted([*sorted(edits), *noted], key=lambda edit: edit[:2])  # a new target before its notes
    return spliced(text, in_order).encode(encoding, "xmlcharrefreplace")


def _place_of_notes(text: str, unit: XliffUnit) -> int:
    """After the target, or in version 2 before the unit's segments."""
    found = unit.element.name == "segment" and _AFTER_NOTES.search(text, unit.ancestors[-1].start)
    return found.start() if found else (unit.target or unit.segmented or unit.source or unit.element).end


def _notes(text: str, at: int, unit: XliffUnit, messages: list[str]) -> Splice:
    name = f"{unit.element.written_name.removesuffix(unit.element.name)}note"
    notes = "".join(f"<{name}>nmt: {xml_text(each)}</{name}>" for each in dict.fromkeys(messages))
    if notes in text[max(at - len(notes), 0) : at + len(notes)]:
        return Splice(at, at, "")
    is_first = unit.element.name == "segment" and not text.startswith("</", at)
    return Splice(at, at, f"<{name}s>{notes}</{name}s>" if is_first else notes)


def _decoded(content: bytes, job: DocumentJob) -> tuple[str, str]:
    """The text and its encoding."""
    asked, remarks = ReadOptions(job.encoding or "utf-8", encoding_given=bool(job.encoding)), Remarks()
    encoding = own_encoding(content, job.name, asked, remarks)
    for doubt in remarks.doubts:
        log.warning("%s", doubt)
    return text_of(content, job.name, encoding), encoding


def _holders(root: XmlElement, job: DocumentJob) -> dict[XmlElement, list[Splice]]:
    """The elements that name the model's languages or none, each with the edit that names its target's."""
    if root.name != "xliff":
        raise UsageError(f"{job.name} is not XLIFF: its root element is {root.written_name[:30]}")
    language = job.target_language or ""
    language = standard_code(language) if any_language_of(language) else ""
    if root["version"].startswith("2") or root["srclang"]:  # it must name one, if only as undetermined
        holders, source, target, language = [root], "srcLang", "trgLang", language or "und"
    else:
        holders, source, target = root.elements(), "source-language", "target-language"
    faults = {each: job.other_language(each[source.lower()], each[target.lower()]) for each in holders}
    if fault := next(filter(None, faults.values()), None):
        if all(faults.values()):
            raise UsageError(f"{job.name} {fault}")
        job.review.leave_out(f"{job.name}: a part is left alone, which {fault}")
    return {
        each: [_setting(each, {target: language})] if language and not each[target.lower()] else []
        for each in holders
        if not faults[each]
    }


def _vacancies(text: str, unit: XliffUnit, marks: Marks) -> Iterator[_Vacancy]:
    is_settled = unit.state in SETTLED or unit.element["approved"] == "yes"
    if not unit.source or is_settled:
        return
    if not (unit.is_translatable or marks[-1][1] or TRANSLATED_INSIDE.search(_inner(text, unit.source))):
        return
    if unit.segmented and (sentences := list(sentences_in(unit.target))):
        sources = {each["mid"]: each for each in sentences_in(unit.segmented)}
        for sentence in sentences:
            if (own := sources.get(sentence["mid"])) and _is_vacant(text, own, sentence, unit.is_new):
                yield _Vacancy(unit, own, sentence)
    elif _is_vacant(text, unit.source, unit.target, unit.is_new):
        yield _Vacancy(unit, unit.segmented or unit.source, unit.target)


def _inner(text: str, element: XmlElement) -> str:
    return text[element.inner_start : element.inner_end]


def _is_blank(element: XmlElement) -> bool:
    return all(not (each.strip() if isinstance(each, str) else each.name) for each in element.children)


def _is_vacant(text: str, source: XmlElement, target: XmlElement | None, is_new: bool) -> bool:
    if _is_blank(source):
        return False
    return not target or _is_blank(target) or (is_new and _inner(text, target) == _inner(text, source))


def _message(text: str, vacancy: _Vacancy, marks: Marks, newline: str, job: DocumentJob) -> Message:
    unit, source, _ = vacancy
    codes = CodeTable(job.name, lambda text: xml_text(text).replace("\n", newline), source.line)
    keeps_spaces = "preserve" in (unit.inherited("space"), unit.source and unit.source["space"])
    return Message(SourceContent(text, codes, marks).read(source), codes, not keeps_spaces)


def _filled(text: str, vacancy: _Vacancy, content: str, grade: int, origin: Origin) -> list[Splice]:
    unit, source, target = vacancy
    state = MARKS_1[grade]
    if origin in ("memory", "correction"):
        state = state | {"state-qualifier": "tm-suggestion"}
    marks: dict[str, str] = {}
    if unit.element.name == "segment":
        edits = [_setting(unit.element, MARKS_2[grade])]
    elif unit.target and unit.target is not target:  # a sentence of it
        edits = [_setting(unit.target, state)]
    else:
        marks, edits = state, []
    if target:
        return [*edits, Splice(target.start, target.end, target.holding(content, marks))]
    indent = re.findall(r"(?:\r?\n[ \t]*)?\Z", text[max(source.start - 200, 0) : source.start])[0]
    new = XmlElement("target", {}, tag=f"<{source.written_name.removesuffix(source.name)}target>")
    marks = marks | ({"xml:space": source["space"]} if source["space"] else {})
    return [*edits, Splice(source.end, source.end, indent + new.holding(content, marks))]


def _setting(element: XmlElement, values: dict[str, str]) -> Splice:
    """For an element that has an end tag."""
    return Splice(element.start, element.inner_start, element.opening(values))
