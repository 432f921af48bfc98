"""Term bases in TBX, versions 2 and 3."""

from collections.abc import Iterator

from nmt.formats.columns.selection import choose_sides
from nmt.formats.reader import Numbered, Pair, ParallelText, ReadOptions, find_both
from nmt.formats.safe_xml import XmlReader
from nmt.formats.xml_elements import XmlElement
from nmt.text.lines import InputFile

NOT_TO_USE = ("deprecated", "superseded", "notrecommended")
NOTES = ("termnote", "administrativestatus", "usagestatus")


Terms = dict[str, dict[str, bool]]  # of an entry, by language, each with whether it may be used


def read_tbx(path: InputFile, options: ReadOptions) -> ParallelText:
    """Each source term of an entry, with the entry's first target term that is not deprecated."""
    reader = XmlReader(path, options, {"termentry", "conceptentry"})
    entries = [(entry.line, _terms(entry, reader)) for entry, _ in reader.units()]
    languages = dict.fromkeys(language for _, terms in entries for language in terms)
    names = sorted(languages, key=lambda language: language != reader.root["lang"])
    cells = [[" ".join(terms.get(name, ())) for _, terms in entries[:10]] for name in names]
    choice = choose_sides(path, options, reader.remarks, names or [""], cells or [[]], all_text=True)
    chosen = names[choice.columns[0]], names[choice.columns[1]]
    sides = options.langs if options.langs and find_both(options.langs, chosen) == chosen else chosen
    return ParallelText(_pairs(entries, sides), choice.langs, f"TBX, {' to '.join(chosen)}", reader.remarks)


def _terms(entry: XmlElement, reader: XmlReader) -> Terms:
    terms: Terms = {}
    for section in entry.find("langset", "langsec"):
        language, term = section["lang"], None
        for element in section.find("term", *NOTES):
            text = " ".join(reader.segment(element).split())
            if element.name == "term":
                terms.setdefault(language, {}).setdefault(term := text, True)
            elif term is not None and text.lower().startswith(NOT_TO_USE):
                terms[language][term] = False
    return terms


def _pairs(entries: list[tuple[int, Terms]], sides: Pair) -> Iterator[Numbered]:
    for line, terms in entries:
        if found := find_both(sides, list(terms)):
            usable = [term for term, may_be_used in terms[found[1]].items() if may_be_used]
            yield from ((line, (term, usable[0])) for term in terms[found[0]] if usable)
