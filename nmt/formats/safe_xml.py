"""XML as a stream, for every format that is XML. No DTD is fetched and none of its entities is expanded."""

import codecs
import html
import io
import re
from collections.abc import Iterator
from typing import Generic, NoReturn, TypeVar
from xml.parsers import expat

from nmt.errors import UsageError
from nmt.formats.reader import ReadOptions, Remarks
from nmt.text.lines import MAX_LINE, InputFile, decode_text, open_bytes
from nmt.text.words import UNSPACED_CHARACTER

MAX_DEPTH = 200  # of elements inside each other
# The standard's own rule, which the parser cannot apply for us: forbidden characters are replaced before it.
_STARTS = {
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
    b"<\0": "utf-16-le",
    b"\0<": "utf-16-be",
}
_DECLARED = re.compile(rb"""\s*<\?xml[^>]*?encoding\s*=\s*["']([\w.:-]+)""")
_DECLARATION = re.compile(r"\A\ufeff?\s*<\?xml\s[^>]*>")
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_REFERENCE = re.compile(r"&#(?:x0*([0-9a-fA-F]{1,4})|0*([0-9]{1,5}));")
_IN_WORD = {0x1E: "-", 0x1F: ""}  # how Word stores a hyphen that must not break, and an optional one
_SPACES = re.compile(r"[ \t\r\n]+")
_BREAK = re.compile(
    r"</?(?:\w+:)?(?:br|cr|tab|hr|p|div|li|td|th|tr|h[1-6])\b|\\(?:line|par|tab|[ntr])(?![a-z])|[\n\t]|&nbsp;"
    r"|(?:^|x-)(?:lb|pb|cb|br|tab|line-?break|newline|softreturn)$",
    re.IGNORECASE,
)
_FORMATTING = re.compile(r"</?(?:[biua]|em|strong|span|font|su[bp]|cf|w:r)\b|^[{}]\\|^[{}]$|shy|soft.?hyphen")

Item = TypeVar("Item")


class XmlReader(Generic[Item]):
    """A format overrides `start`, `end` and `text`, and adds what it has completed to `finished`.

    Names come in lower case and without their prefix.
    """

    def __init__(self, path: InputFile, options: ReadOptions) -> None:
        self.path, self.options, self.remarks = path, options, Remarks(str(path), options.left_out)
        self.finished: list[Item] = []
        self.depth = 0
        self._stalled = 0  # input since the parser last got any further
        self._parser = parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.specified_attributes = True  # a DTD's defaults would be copied into every element
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self.text
        parser.CommentHandler = parser.ProcessingInstructionHandler = self.comment
        parser.EntityDeclHandler = parser.SkippedEntityHandler = self._entity

    def start(self, name: str, attributes: dict[str, str]) -> None: ...

    def end(self, name: str) -> None: ...

    def text(self, text: str) -> None: ...

    def comment(self, *_: str) -> None: ...

    @property
    def line(self) -> int:
        return self._parser.CurrentLineNumber

    def refuse(self, cause: str) -> NoReturn:
        raise UsageError(f"{self.path}, line {self.line}: {cause}") from None

    def items(self) -> Iterator[Item]:
        line, held = 1, ""
        for number, arrived in enumerate(_decoded(self.path, self.options, self.remarks)):
            if number == 0:  # it has served, and may stand after blank lines, which XML forbids
                arrived = _DECLARATION.sub(lambda match: "\n" * match[0].count("\n"), arrived)
            text = held + arrived
            cut = text.rfind("&", max(len(text) - 12, 0))  # a reference may span two reads
            text, held = (text, "") if cut < 0 else (text[:cut], text[cut:])
            yield from self._feed(self._allowed(text, line))
            line += text.count("\n")
        yield from self._feed(held, last=True)

    def _allowed(self, text: str, line: int) -> str:
        """Translation tools write control characters, though XML forbids them."""

        def mended(match: re.Match[str]) -> str:
            if match.re is _FORBIDDEN:
                code = ord(match[0])
            else:
                code = int(match[1], 16) if match[1] else int(match[2])
                if not (0xD800 <= code <= 0xDFFF or _FORBIDDEN.match(chr(code))):
                    return match[0]
            what = "a character that XML forbids was replaced"
            before = 0 if what in self.remarks.counted else match.string.count("\n", 0, match.start())
            self.remarks.count(line + before, what)
            return _IN_WORD.get(code, " ")

        return _REFERENCE.sub(mended, _FORBIDDEN.sub(mended, text))

    def _feed(self, text: str, last: bool = False) -> list[Item]:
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
        finished, self.finished = self.finished, []
        return finished

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            self.refuse(f"elements are nested deeper than the limit of {MAX_DEPTH}")
        self.start(_local(name), {_local(key): value.strip() for key, value in attributes.items()})

    def _end(self, name: str) -> None:
        self.end(_local(name))
        self.depth -= 1

    def _entity(self, name: str, *_: object) -> None:
        self.refuse(
            f"the entity &{name}; comes from a DTD, and those are never expanded; write its text instead"
        )


def xml_text(text: str, quoted: bool = False) -> str:
    """For writing between tags, or with `quoted` between double quotes. What XML forbids becomes a space."""
    text = html.escape(_FORBIDDEN.sub(" ", text), quote=False).replace("\r", "&#13;")
    return text.replace('"', "&quot;") if quoted else text


def _local(name: str) -> str:
    return name.rpartition(":")[2].lower()


def _decoded(path: InputFile, options: ReadOptions, remarks: Remarks) -> Iterator[str]:
    with open_bytes(path) as stream:
        start = stream.peek(200)[:200]  # type: ignore[attr-defined]
        yield from decode_text(stream, str(path), own_encoding(start, str(path), options, remarks))


def own_encoding(start: bytes, path: str, options: ReadOptions, remarks: Remarks) -> str:
    """The one that the file's first bytes give, or that was asked for, or else that it declares."""
    encoding = next((name for mark, name in _STARTS.items() if start.startswith(mark)), None)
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


class InlineText:
    """A segment's text without its inline codes, which hold the original document's markup."""

    def __init__(self, reader: XmlReader) -> None:
        self._reader, self._text = reader, io.StringIO()
        self._code_depth = 0  # of the reader, while it is inside a code
        self._code, self._attributes, self._stands_alone = "", dict[str, str](), False
        self._last, self._after_code = "", False

    def open_code(self, attributes: dict[str, str], stands_alone: bool) -> None:
        if not self._code_depth:
            self._code_depth, self._code = self._reader.depth, ""
            self._attributes, self._stands_alone = attributes, stands_alone

    def close_element(self) -> None:
        if self._code_depth == self._reader.depth:
            self._code_depth = 0
            self.add_code(self._code, self._attributes, self._stands_alone)

    def add_code(self, code: str, attributes: dict[str, str], stands_alone: bool) -> None:
        keys = ("type", "ctype", "subtype", "equiv-text", "equiv", "disp")
        hints = [code[:200].strip(" "), *(attributes.get(key, "").removeprefix("xlf:") for key in keys)]
        if any(map(_BREAK.search, hints)):
            self.add(" ")
        elif stands_alone and not any(map(_FORMATTING.search, hints)):
            self._after_code = True

    def add(self, text: str) -> None:
        if self._code_depth:
            self._code = (self._code + text[:200])[:200]
            return
        between = self._last + text[:1]
        is_glued = between[1:].isalnum() and (between[0].isalnum() or between[0] in ".,;:!?")
        if self._after_code and is_glued and not UNSPACED_CHARACTER.search(between):
            self._text.write(" ")
        self._text.write(text)
        self._last, self._after_code = text[-1:], False
        if self._text.tell() > MAX_LINE:
            self._reader.refuse(f"a segment is longer than the limit of {MAX_LINE:,} characters")

    def __str__(self) -> str:
        return _SPACES.sub(" ", self._text.getvalue()).strip()
