"""Writes lines and their translations as a translation memory, in TMX 1.4."""

from collections import deque
from collections.abc import Iterable, Iterator

from nmt import __version__
from nmt.errors import UsageError
from nmt.formats.xml_elements import xml_text
from nmt.storage.model_folder import StoredModel
from nmt.text.language_codes import standard_code

MACHINE = "MT!"  # the author by which CAT tools know a machine's unit


class TmxWriter:
    """Gives the file's text piece by piece, so that memory does not grow with it."""

    footer = "</body>\n</tmx>\n"

    def __init__(self, path: str, tag: str | None = None) -> None:
        model = StoredModel(path)
        tags = {*model.card.tags, *model.profile().tags}
        self._langs = {
            each: [xml_text(standard_code(lang), quoted=True) for lang in model.card.langs_for(each)]
            for each in (tag, *tags)
        }
        source, target = self._langs[tag]
        if source.lower() == target.lower():
            raise UsageError(f"--format tmx needs two languages, and both of this model's are {source}")
        self._tag, self._sources = tag, deque[str]()
        self.header = (
            '<?xml version="1.0" encoding="UTF-8"?>\n<tmx version="1.4">\n'
            f'<header creationtool="nmt" creationtoolversion="{__version__}" creationid="{MACHINE}" '
            'o-tmf="nmt" datatype="plaintext" segtype="paragraph" adminlang="en" '
            f'srclang="{source}"/>\n<body>\n'
        )

    def noting(self, lines: Iterable[str]) -> Iterator[str]:
        """Keeps each line until its translation comes."""
        for line in lines:
            self._sources.append(line)
            yield line

    def units(self, translations: Iterable[str]) -> str:
        """For the next line, best first. A blank line has none."""
        source = self._sources.popleft()
        first, _, rest = source.partition(" ")
        tag, source = (first, rest) if first in self._langs else (self._tag, source)
        targets = dict.fromkeys(text.strip() for text in translations)
        return "".join(
            _unit(source.strip(), target, self._langs[tag]) for target in targets if source and target
        )


def _unit(source: str, target: str, langs: list[str]) -> str:
    return (
        f'<tu creationid="{MACHINE}">\n'
        f'  <tuv xml:lang="{langs[0]}"><seg>{xml_text(source)}</seg></tuv>\n'
        f'  <tuv xml:lang="{langs[1]}" creationid="{MACHINE}"><seg>{xml_text(target)}</seg></tuv>\n'
        "</tu>\n"
    )
