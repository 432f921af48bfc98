"""Term bases in TBX, versions 2 and 3."""

from pathlib import Path
from xml.etree import ElementTree

from nmt.data.formats.sides import ParallelText, ReadOptions, best_match, choose_names, langs_of
from nmt.errors import UsageError
from nmt.text.lines import open_bytes

LANG = "{http://www.w3.org/XML/1998/namespace}lang"
NOT_TO_USE = ("deprecated", "superseded", "notrecommended")


def read_tbx(path: Path, options: ReadOptions) -> ParallelText:
    """Each source term of an entry, with the entry's first target term that is not deprecated."""
    try:
        with open_bytes(path) as stream:
            root = ElementTree.parse(stream).getroot()
    except (ElementTree.ParseError, LookupError) as error:
        raise UsageError(f"{path} is not valid XML: {error}") from None
    entries = [
        {section.get(LANG, ""): section for section in _named(entry, "langSet", "langSec")}
        for entry in _named(root, "termEntry", "conceptEntry")
    ]
    languages = dict.fromkeys(language for entry in entries for language in entry)
    chosen = choose_names(sorted(languages, key=lambda language: language != root.get(LANG)), options, path)
    pairs = []
    for number, entry in enumerate(entries, 1):
        source, target = (best_match(language, entry) for language in options.langs or chosen)
        if source and target:
            usable = [
                group for group in _named(entry[target], "tig", "ntig", "termSec") if not _is_barred(group)
            ]
            for translation in [term for group in usable for term in _terms(group)][:1]:
                pairs += [(number, (term, translation)) for term in _terms(entry[source])]
    return ParallelText(iter(pairs), langs_of(chosen), f"TBX, {chosen[0]} to {chosen[1]}")


def _named(parent: ElementTree.Element, *names: str) -> list[ElementTree.Element]:
    return [element for element in parent.iter() if element.tag.rpartition("}")[2] in names]


def _terms(parent: ElementTree.Element) -> list[str]:
    return [" ".join("".join(term.itertext()).split()) for term in _named(parent, "term")]


def _is_barred(group: ElementTree.Element) -> bool:
    notes = _named(group, "termNote", "administrativeStatus", "usageStatus")
    return any((note.text or "").strip().lower().startswith(NOT_TO_USE) for note in notes)
