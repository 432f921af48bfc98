"""An XML file's elements with their places in its text, so that all that is not edited stays to the byte."""

import codecs
import html
import io
import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO

from nmt.documents.job import DocumentJob, text_of
from nmt.documents.splicing import Splice
from nmt.formats.reader import ReadOptions, Remarks
from nmt.formats.safe_xml import XmlReader, own_encoding, xml_text

log = logging.getLogger(__name__)

_TOKEN = re.compile(
    r"""(?P<text>[^<]++) | <!\[CDATA\[(?P<data>.*?)\]\]> | <!--.*?--> | <\?.*?\?>
    | <!(?:[^>"'\[]|"[^"]*+"|'[^']*+')*+[>\[]
    | <(?P<closes>/)?(?P<name>[^\s/>]++)(?:[^>"'/]|"[^"]*+"|'[^']*+')*+(?P<empty>/)?>""",
    re.VERBOSE | re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""\s([^\s=]++)\s*+=\s*+("[^"]*+"|'[^']*+')""")
_REFERENCE = re.compile(r"&#(x?)(\w+);|&\w+;")
_BYTE_ORDERS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}  # so the mark stays


@dataclass(frozen=True)
class _Received:
    """Bytes, for a reader that wants a file."""

    name: str
    content: bytes

    def open(self, _mode: str, /) -> IO[bytes]:
        return io.BufferedReader(io.BytesIO(self.content))

    def __str__(self) -> str:
        return self.name


@dataclass(slots=True, eq=False)
class XmlSpan:
    """An element, or a comment or instruction, which has no name."""

    prefix: str  # with its colon
    name: str
    tag: str  # that starts it
    start: int
    inner_end: int
    end: int
    children: list["XmlSpan | str"] = field(default_factory=list)

    @property
    def inner_start(self) -> int:
        return self.start + len(self.tag)

    def __getitem__(self, attribute: str) -> str:
        """Empty if it has none."""
        found = self._attribute(attribute)
        return _decoded(found[2][1:-1]).strip() if found else ""

    def _attribute(self, name: str) -> re.Match[str] | None:
        if name not in self.tag:
            return None
        return next((found for found in _ATTRIBUTE.finditer(self.tag) if found[1] == name), None)

    def elements(self, *names: str) -> Iterator["XmlSpan"]:
        """Its children, or those with one of the names in its own namespace."""
        for child in self.children:
            if isinstance(child, XmlSpan) and child.name:
                yield from [child] * (not names or (child.name in names and child.prefix == self.prefix))

    def find(self, name: str) -> "XmlSpan | None":
        return next(self.elements(name), None)

    def opening(self, values: dict[str, str]) -> str:
        """Its start tag with these attributes, and never as an empty element's."""
        tag = self.tag[:-1].removesuffix("/")
        waiting = {name: f' {name}="{xml_text(value, quoted=True)}"' for name, value in values.items()}
        tag = _ATTRIBUTE.sub(lambda found: waiting.pop(found[1], found[0]), tag)
        return f"{tag.rstrip()}{''.join(waiting.values())}>"

    def setting(self, values: dict[str, str]) -> Splice:
        """For an element that has an end tag."""
        return Splice(self.start, self.inner_start, self.opening(values))

    def holding(self, content: str, values: dict[str, str]) -> Splice:
        return Splice(self.start, self.end, f"{self.opening(values)}{content}</{self.prefix}{self.name}>")


def read_xml(content: bytes, job: DocumentJob) -> tuple[str, XmlSpan, str]:
    """Its text, its root and its encoding. The reader of corpora checks it first, with that one's limits."""
    asked, remarks = ReadOptions(job.encoding or "utf-8", encoding_given=bool(job.encoding)), Remarks()
    encoding = own_encoding(content, job.name, asked, remarks)
    for doubt in remarks.doubts:
        log.warning("%s", doubt)
    encoding = _BYTE_ORDERS.get(content[:2], encoding)
    source = text_of(content, job._replace(encoding=encoding))
    list(XmlReader[None](_Received(job.name, source.encode()), ReadOptions(encoding_given=True)).items())
    stack = [XmlSpan("", "", "", 0, 0, 0)]
    for token in _TOKEN.finditer(source):
        start, end = token.span()
        if token["closes"]:
            done = stack.pop()
            done.inner_end, done.end = start, end
        elif token["text"] or token["data"] is not None:
            text = re.sub("\r\n?", "\n", token["text"] or token["data"])
            stack[-1].children.append(_decoded(text) if token["text"] else text)
        else:
            prefix, colon, name = (token["name"] or "").rpartition(":")
            stack[-1].children.append(span := XmlSpan(prefix + colon, name, token[0], start, end, end))
            stack += [span] * bool(name and not token["empty"])
    return source, next(stack[0].elements()), encoding


def _decoded(text: str) -> str:
    """HTML would read `&#150;` as a dash."""
    return _REFERENCE.sub(
        lambda found: chr(int(found[2], 16 if found[1] else 10)) if found[2] else html.unescape(found[0]),
        text,
    )
