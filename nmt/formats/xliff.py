"""XLIFF 1.2 and 2, also as translation tools extend them: its units, and the pairs that they give."""

from collections.abc import Iterator
from functools import partial

from nmt.formats.columns.records import TextRecord, pick_from_records
from nmt.formats.reader import Pair, ParallelText, ReadOptions
from nmt.formats.safe_xml import XmlReader
from nmt.formats.xml_elements import XmlElement
from nmt.text.lines import InputFile

# Any other source or target is a suggestion, a space or an older version.
CONTAINERS, UNITS = {"file", "body", "group", "unit"}, {"trans-unit", "segment"}
CODES = {"bpt", "ept", "it", "ph", "x", "bx", "ex", "sc", "ec", "cp"}
UNTRANSLATED, APPROVED = {"new", "needs-translation"}, {"reviewed", "signed-off", "final"}
NEEDS_REVIEW, DOUBTFUL = "nmt:needs-review", "nmt:doubtful"  # our own sub-states, since version 2 has none
BY_MACHINE = {"mt-suggestion", "leveraged-mt", "mt", "nmt", NEEDS_REVIEW, DOUBTFUL}


class XliffUnit:
    """1.2's `trans-unit` or 2's `segment`."""

    def __init__(self, element: XmlElement, ancestors: list[XmlElement]) -> None:
        self.element, self.ancestors = element, ancestors
        parts = {child.name: child for child in reversed(element.elements())}
        self.source, self.segmented, self.target = map(parts.get, ("source", "seg-source", "target"))
        self.state = element["state"] or (self.target["state"] if self.target else "")
        is_header = element["restype"] == "x-gettext-domain-header"
        self.is_translatable = self.inherited("translate") != "no" and not is_header
        self.is_new = self.state in UNTRANSLATED or self.state == "initial"  # a copy is then only a start

    def inherited(self, *attributes: str) -> str:
        """Its own value, or that of the nearest element around it that has one."""
        for element in (self.element, *reversed(self.ancestors)):
            for name in attributes:
                if value := element.attributes.get(name):
                    return value
        return ""


def sentences_in(element: XmlElement | None) -> Iterator[XmlElement]:
    """Those that version 1.2 marks."""
    for child in element.elements() if element else ():
        yield from [child] if child["mtype"] == "seg" else sentences_in(child)


def xliff_units(reader: XmlReader) -> Iterator[XliffUnit]:
    for element, ancestors in reader.units():
        if all(each.name in CONTAINERS for each in ancestors[1:]):
            yield XliffUnit(element, ancestors)


def read_xliff(path: InputFile, options: ReadOptions) -> ParallelText:
    reader = XmlReader(path, options, UNITS)
    return pick_from_records(_records(reader), path, options, reader.remarks, "XLIFF", by_language=True)


def _records(reader: XmlReader) -> Iterator[TextRecord]:
    options, remarks = reader.options, reader.remarks
    for unit in xliff_units(reader):
        line = unit.element.line
        for pair in _pairs(unit, reader):
            is_copy = unit.is_new and pair[0] == pair[1]
            if not unit.is_translatable:
                remarks.leave_out(line, "not to be translated", pair)
            elif options.side != 0 and (not pair[1] or unit.state in UNTRANSLATED or is_copy):
                remarks.leave_out(line, "untranslated", pair)
            elif not options.keeps_mt and unit.state not in APPROVED and _is_by_machine(unit.element):
                remarks.leave_out(line, options.by_machine, pair)
            else:
                yield line, dict(zip(_languages(unit), pair, strict=True))


def _pairs(unit: XliffUnit, reader: XmlReader) -> list[Pair]:
    """Where both sides mark the same sentences, each is one."""
    sources = {each["mid"]: each for each in sentences_in(unit.segmented)}
    targets = {each["mid"]: each for each in sentences_in(unit.target)} if sources else {}
    plain = partial(reader.segment, codes=CODES)
    if sources and sources.keys() == targets.keys():
        return [(plain(source), plain(targets[mark])) for mark, source in sources.items()]
    return [(plain(unit.source), plain(unit.target))]


def _languages(unit: XliffUnit) -> Pair:
    source = (unit.source and unit.source["lang"]) or unit.inherited("source-language", "srclang") or "source"
    target = (unit.target and unit.target["lang"]) or unit.inherited("target-language", "trglang") or "target"
    return (source, target) if source != target else ("source", "target")


def _is_by_machine(element: XmlElement) -> bool:
    if not BY_MACHINE.isdisjoint(map(element.attributes.get, ("state-qualifier", "origin", "substate"))):
        return True
    return any(_is_by_machine(child) for child in element.elements() if child.name != "alt-trans")
