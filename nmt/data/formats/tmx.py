"""Translation memories in TMX, streamed. No DTD is fetched and none of its entities is expanded."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn
from xml.parsers import expat

from nmt.data.formats.sides import ParallelText, ReadOptions, pick_from_records
from nmt.errors import UsageError
from nmt.text.languages import closeness
from nmt.text.lines import MAX_LINE, READ_SIZE, decode_text, open_bytes

NATIVE_CODE = {"bpt", "ept", "it", "ph", "ut"}  # these hold the original document's markup, not text


def read_tmx(path: Path, options: ReadOptions) -> ParallelText:
    return pick_from_records(_units(path, options.encoding), options, path, "TMX")


def _units(path: Path, encoding: str) -> Iterator[tuple[int, dict[str, str]]]:
    reader = _UnitReader(path)
    with open_bytes(path) as stream:
        # XML names its own encoding, so only one that the user has asked for overrides it.
        chunks: Iterator[bytes | str] = (
            iter(lambda: stream.read(READ_SIZE), b"")
            if encoding == ReadOptions.encoding
            else decode_text(stream, str(path), encoding)
        )
        for chunk in chunks:
            yield from reader.feed(chunk)
        yield from reader.feed(b"", last=True)


class _UnitReader:
    """Collects each translation unit's segments by language, the source language first."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.finished: list[tuple[int, dict[str, str]]] = []
        self.unit: dict[str, str] = {}
        self.source_language = self.language = ""
        self.segment = io.StringIO()
        self.in_segment = False
        self.code_depth = self.line = 0
        self.stalled = 0  # input since the parser last got any further

        self.parser = parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = self.start
        parser.EndElementHandler = self.end
        parser.CharacterDataHandler = self.text
        parser.EntityDeclHandler = parser.SkippedEntityHandler = self.entity

    def feed(self, chunk: bytes | str, last: bool = False) -> list[tuple[int, dict[str, str]]]:
        position = self.parser.CurrentByteIndex
        try:
            self.parser.Parse(chunk, last)
        except UsageError:
            raise
        except (expat.ExpatError, ValueError, LookupError) as error:
            cause = expat.ErrorString(error.code) if isinstance(error, expat.ExpatError) else error
            self.refuse(f"not valid XML: {cause}. If it is not in the encoding that it names, use --encoding")
        self.stalled = self.stalled + len(chunk) if self.parser.CurrentByteIndex == position else 0
        if self.stalled > MAX_LINE:
            self.refuse(f"a tag or comment is longer than the limit of {MAX_LINE:,} characters")
        finished, self.finished = self.finished, []
        return finished

    def start(self, name: str, attributes: dict[str, str]) -> None:
        name = _local(name)
        if self.in_segment:
            self.code_depth += name in NATIVE_CODE
        elif name == "tu":
            self.line = self.parser.CurrentLineNumber
        elif name == "seg":
            self.in_segment, self.segment = True, io.StringIO()
        elif name in ("header", "tuv"):
            values = {_local(key): value.strip() for key, value in attributes.items()}
            self.source_language = values.get("srclang", self.source_language)
            self.language = values.get("lang", "")

    def end(self, name: str) -> None:
        name = _local(name)
        if name == "seg":
            self.in_segment = False
            self.unit.setdefault(self.language, self.segment.getvalue())
        elif self.in_segment:
            self.code_depth -= name in NATIVE_CODE
        elif name == "tu":
            order = sorted(self.unit, key=lambda language: -closeness(self.source_language, language))
            self.finished.append((self.line, {language: self.unit[language] for language in order}))
            self.unit = {}

    def text(self, text: str) -> None:
        if self.in_segment and not self.code_depth:
            self.segment.write(text)
            if self.segment.tell() > MAX_LINE:
                self.refuse(f"a segment is longer than the limit of {MAX_LINE:,} characters")

    def entity(self, name: str, *_: object) -> None:
        self.refuse(
            f"the entity &{name}; comes from a DTD, and those are never expanded; write its text instead"
        )

    def refuse(self, cause: str) -> NoReturn:
        raise UsageError(f"{self.path}, line {self.parser.CurrentLineNumber}: {cause}") from None


def _local(name: str) -> str:
    return name.rpartition(":")[2].lower()
