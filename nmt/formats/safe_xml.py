"""XML as a stream, for every format that is XML. No DTD is fetched and none of its entities is expanded."""

import re
from collections.abc import Container, Iterator
from functools import lru_cache
from typing import NoReturn
from xml.parsers import expat

from nmt.errors import UsageError
from nmt.formats.charsets import marked_encoding
from nmt.formats.reader import ReadOptions, Remarks
from nmt.formats.xml_elements import FORBIDDEN, XmlElement, tags_in
from nmt.text.lines import MAX_LINE, READ_SIZE, InputFile, decode_text, open_bytes

MAX_DEPTH = 200  # of elements inside each other
MAX_UNIT = 10 * MAX_LINE  # characters, with its notes and suggestions
ELEMENT_SIZE = 100  # what each of its elements counts as, beside its attributes
# The standard's own rule, which the parser cannot apply for us: forbidden characters are replaced before it.
_UNMARKED = {b"<\0": "utf-16-le", b"\0<": "utf-16-be"}
_DECLARED = re.compile(rb"""\s*<\?xml[^>]*?encoding\s*=\s*["']([\w.:-]+)""")
_DECLARATION = re.compile(r"\A\ufeff?\s*<\?xml\s[^>]*>")
_REFERENCE = re.compile(r"&#(?:x0*([0-9a-fA-F]{1,4})|0*([0-9]{1,5}));")
_IN_WORD = {0x1E: "-", 0x1F: ""}  # how Word stores a hyphen that must not break, and an optional one

Unit = tuple[XmlElement, list[XmlElement]]  # with the elements around it, the outermost first


class XmlReader:
    """Gives each element with one of some `names` as a tree, and holds only one at a time.

    Names come in lower case and without their prefix. Given the file's `text`, elements know their places.
    """

    def __init__(
        self, path: InputFile, options: ReadOptions, names: Container[str], text: str | None = None
    ) -> None:
        self.path, self.options, self.remarks = path, options, Remarks(str(path), options.left_out)
        self.root, self._names, self._tags = XmlElement("", {}), names, tags_in(text or "")
        self._text = text
        self._open: list[XmlElement] = []
        self._finished: list[Unit] = []
        self._unit: XmlElement | None = None
        self._size = 0  # of the unit
        self._stalled = 0  # input since the parser last got any further
        self._parser = parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.specified_attributes = True  # a DTD's defaults would be copied into every element
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._add
        parser.CommentHandler = parser.ProcessingInstructionHandler = self._comment
        parser.EntityDeclHandler = parser.SkippedEntityHandler = self._entity

    def refuse(self, cause: str, line: int = 0) -> NoReturn:
        raise UsageError(f"{self.path}, line {line or self._parser.CurrentLineNumber}: {cause}") from None

    def segment(self, element: XmlElement | None, codes: Container[str] = ()) -> str:
        text = element.without_codes(codes) if element else ""
        if element and len(text) > MAX_LINE:
            self.refuse(f"a segment is longer than the limit of {MAX_LINE:,} characters", element.line)
        return text

    def units(self) -> Iterator[Unit]:
        line, held = 1, ""
        for number, arrived in enumerate(self._decoded()):
            if number == 0:  # it has served, and may stand after blank lines, which XML forbids
                arrived = _DECLARATION.sub(lambda match: "\n" * match[0].count("\n"), arrived)
            text = held + arrived
            cut = text.rfind("&", max(len(text) - 12, 0))  # a reference may span two reads
            text, held = (text, "") if cut < 0 else (text[:cut], text[cut:])
            yield from self._feed(self._allowed(text, line))
            line += text.count("\n")
        yield from self._feed(held, last=True)

    def _decoded(self) -> Iterator[str]:
        if self._text is not None:
            yield from (self._text[at : at + READ_SIZE] for at in range(0, len(self._text), READ_SIZE))
            return
        with open_bytes(self.path) as stream:
            start, name = stream.peek(200)[:200], str(self.path)  # type: ignore[attr-defined]
            yield from decode_text(stream, name, own_encoding(start, name, self.options, self.remarks))

    def _allowed(self, text: str, line: int) -> str:
        """Translation tools write control characters, though XML forbids them."""

        def mended(match: re.Match[str]) -> str:
            if match.re is FORBIDDEN:
                code = ord(match[0])
            else:
                code = int(match[1], 16) if match[1] else int(match[2])
                if not (0xD800 <= code <= 0xDFFF or FORBIDDEN.match(chr(code))):
                    return match[0]
            what = "a character that XML forbids was replaced"
            before = 0 if what in self.remarks.counted else match.string.count("\n", 0, match.start())
            self.remarks.count(line + before, what)
            return _IN_WORD.get(code, " ")

        return _REFERENCE.sub(mended, FORBIDDEN.sub(mended, text))

    def _feed(self, text: str, last: bool = False) -> list[Unit]:
        position = self._parser.CurrentByteIndex
        try:
            self._parser.Parse(text, last)
        except expat.ExpatError as error:
            self.refuse(f"not valid XML: {expat.ErrorString(error.code)}")
        except UnicodeError:
            self.refuse("not valid XML: half of a surrogate pair")
        self._stalled = self._stalled + len(text) if self._parser.CurrentByteIndex == position else 0
        if self._stalled > MAX_LINE:
            self.refuse(f"a tag or comment is longer than the limit of {MAX_LINE:,} characters")
        finished, self._finished = self._finished, []
        return finished

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        if len(self._open) >= MAX_DEPTH:
            self.refuse(f"elements are nested deeper than the limit of {MAX_DEPTH}")
        attributes = {_local(key): value.strip() for key, value in attributes.items()}
        element = XmlElement(name := _local(name), attributes, self._parser.CurrentLineNumber)
        if tag := next(self._tags, None):
            element.tag, element.start, element.inner_end, element.end = tag[0], *tag.span(), tag.end()
        if self._unit:
            self._add(element, ELEMENT_SIZE + len("".join([name, *attributes, *attributes.values()])))
        elif name and not self._open:
            self.root = element
        elif name == "file" and tag:  # XLIFF's, whose languages may be edited though it has no unit
            self.root.children.append(element)
        elif name in self._names:
            self._unit, self._size = element, 0
        self._open.append(element)

    def _end(self, name: str) -> None:
        element = self._open.pop()
        if name and not element.tag.endswith("/>") and (tag := next(self._tags, None)):
            element.inner_end, element.end = tag.span()
        if element is self._unit:
            self._finished.append((element, list(self._open)))
            self._unit = None

    def _comment(self, *_: str) -> None:
        self._start("", {})
        self._end("")

    def _add(self, child: XmlElement | str, size: int = 0) -> None:
        if self._unit:
            self._open[-1].children.append(child)
            self._size += len(child) if isinstance(child, str) else size
            if self._size > MAX_UNIT:
                self.refuse(f"a unit is longer than the limit of {MAX_UNIT:,} characters")

    def _entity(self, name: str, *_: object) -> None:
        self.refuse(
            f"the entity &{name}; comes from a DTD, and those are never expanded; write its text instead"
        )


@lru_cache(maxsize=1024)
def _local(name: str) -> str:
    return name.rpartition(":")[2].lower()


def own_encoding(start: bytes, path: str, options: ReadOptions, remarks: Remarks) -> str:
    """The one that the file's first bytes give, or that was asked for, or else that it declares."""
    encoding = marked_encoding(start) or _UNMARKED.get(start[:2])
    if encoding and options.overrides_encoding and not _same_encoding(encoding, options.encoding):
        remarks.doubts.append(f"--encoding {options.encoding} is ignored: {path} begins as {encoding}")
    if not encoding and (match := _DECLARED.match(start)):
        encoding = _declared(match[1].decode(), path, options, remarks)
    return encoding or options.encoding


def _declared(name: str, path: str, options: ReadOptions, remarks: Remarks) -> str | None:
    """None if `--encoding` overrides it, or if it cannot be true, as UTF-16 cannot be when said in ASCII."""
    try:
        if "<".encode(name) != b"<":
            return None
    except (LookupError, ValueError):
        if options.overrides_encoding:
            return None
        raise UsageError(f"{path} declares the unknown encoding {name}; give --encoding") from None
    if not options.overrides_encoding:
        return name
    if _same_encoding(name, "utf-8") and not _same_encoding(name, options.encoding):
        # The flag may be meant for another file, and nearly any bytes are text in a one-byte encoding.
        remarks.doubts.append(f"{path} declares {name}, but is read with --encoding {options.encoding}")
    return None


def _same_encoding(one: str, other: str) -> bool:
    """But for the byte order and its mark."""
    return len({re.sub(r"[-_ ]|[lb]e$|sig$", "", name.lower()) for name in (one, other)}) == 1
