"""Writes lines and their translations as a translation memory, in TMX 1.4."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence

from nmt import __version__
from nmt.errors import UsageError
from nmt.formats.xml_elements import xml_text
from nmt.storage.model_folder import TrainedModel
from nmt.text.directions import Direction
from nmt.text.language_codes import standard_code
from nmt.translate.results import Translation

BY_MACHINE = {"creationid": "MT!"}  # the author by which CAT tools know a machine's unit


class TmxWriter:
    """Gives the file's text piece by piece, so that memory does not grow with it."""

    footer = "</body>\n</tmx>\n"

    def __init__(self, model: TrainedModel, asked: Direction | None) -> None:
        self._tags = {*model.card.tags, *model.profile().tags, *(each.tag for each in model.card.directions)}
        source, target = map(standard_code, asked.langs if asked else model.card.langs)
        if source.lower() == target.lower():
            raise UsageError(f"--format tmx needs two languages, and both of this model's are {source}")
        self._sources = deque[str]()
        self.header = tmx_header(source, BY_MACHINE)

    def noting(self, lines: Iterable[str]) -> Iterator[str]:
        """Keeps each line until its translation comes."""
        for line in lines:
            self._sources.append(line)
            yield line

    def units(self, translations: Sequence[Translation]) -> str:
        """For the next line, best first. A blank line has none."""
        source = self._sources.popleft()
        first, _, rest = source.partition(" ")
        source = (rest if first in self._tags else source).strip()
        targets = dict.fromkeys(each.text.strip() for each in translations)
        return "".join(
            tmx_unit((source, each), translations[0].langs, BY_MACHINE) for each in targets if source and each
        )


def tmx_header(source_language: str, marks: Mapping[str, str]) -> str:
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<tmx version="1.4">\n'
        f'<header creationtool="nmt" creationtoolversion="{__version__}" o-tmf="nmt" datatype="plaintext" '
        f'segtype="paragraph" adminlang="en" {_attributes("srclang", source_language, marks)}/>\n<body>\n'
    )


def tmx_unit(pair: Sequence[str], langs: Sequence[str], marks: Mapping[str, str]) -> str:
    """The `marks` go on the unit and on its target, since tools look in either place."""
    return (
        f"<tu {_attributes('srclang', langs[0], marks)}>\n"
        f"  <tuv {_attributes('xml:lang', langs[0], {})}><seg>{xml_text(pair[0])}</seg></tuv>\n"
        f"  <tuv {_attributes('xml:lang', langs[1], marks)}><seg>{xml_text(pair[1])}</seg></tuv>\n"
        "</tu>\n"
    )


def _attributes(key: str, language: str, marks: Mapping[str, str]) -> str:
    values = {key: standard_code(language), **marks}
    return " ".join(f'{name}="{xml_text(value, quoted=True)}"' for name, value in values.items())
