"""Term bases in TBX, versions 2 and 3."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from nmt.formats.columns.selection import choose_sides
from nmt.formats.reader import Numbered, Pair, ParallelText, ReadOptions, find_both
from nmt.formats.safe_xml import InlineText, XmlReader
from nmt.text.lines import InputFile

NOT_TO_USE = ("deprecated", "superseded", "notrecommended")
NOTES = ("termnote", "administrativestatus", "usagestatus")


@dataclass
class _TermEntry:
    line: int = 0
    terms: dict[str, list[str]] = field(default_factory=dict)  # by language
    barred: set[Pair] = field(default_factory=set)  # language and term


def read_tbx(path: InputFile, options: ReadOptions) -> ParallelText:
    """Each source term of an entry, with the entry's first target term that is not deprecated."""
    reader = _TbxReader(path, options)
    entries = list(reader.items())
    languages = dict.fromkeys(language for entry in entries for language in entry.terms)
    names = sorted(languages, key=lambda language: language != reader.main_language)
    cells = [[" ".join(entry.terms.get(name, ())) for entry in entries[:10]] for name in names]
    choice = choose_sides(path, options, reader.remarks, names or [""], cells or [[]], all_text=True)
    chosen = names[choice.columns[0]], names[choice.columns[1]]
    sides = options.langs if options.langs and find_both(options.langs, chosen) == chosen else chosen
    return ParallelText(
        _pairs(entries, sides), choice.langs, f"TBX, {chosen[0]} to {chosen[1]}", reader.remarks
    )


def _pairs(entries: list[_TermEntry], sides: Pair) -> Iterator[Numbered]:
    for entry in entries:
        if found := find_both(sides, list(entry.terms)):
            usable = [term for term in entry.terms[found[1]] if (found[1], term) not in entry.barred]
            yield from ((entry.line, (term, usable[0])) for term in entry.terms[found[0]] if usable)


class _TbxReader(XmlReader[_TermEntry]):
    main_language = language = term = ""
    entry: _TermEntry | None = None
    content: InlineText | None = None

    def start(self, name: str, attributes: dict[str, str]) -> None:
        if self.depth == 1:
            self.main_language = attributes.get("lang", "")
        elif name in ("termentry", "conceptentry"):
            self.entry = _TermEntry(self.line)
        elif name in ("langset", "langsec"):
            self.language, self.term = attributes.get("lang", ""), ""
        elif name == "term" or name in NOTES:
            self.content = InlineText(self)

    def end(self, name: str) -> None:
        if not self.entry:
            return
        if name in ("termentry", "conceptentry"):
            self.finished.append(self.entry)
            self.entry = None
        elif self.content and (name == "term" or name in NOTES):
            if name == "term":
                self.term = " ".join(str(self.content).split())
                self.entry.terms.setdefault(self.language, []).append(self.term)
            elif str(self.content).lower().startswith(NOT_TO_USE):
                self.entry.barred.add((self.language, self.term))
            self.content = None

    def text(self, text: str) -> None:
        if self.content:
            self.content.add(text)
