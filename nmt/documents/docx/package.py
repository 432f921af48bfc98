"""Word's files: a zip of XML parts. Only the parts that change are written anew. Doubts become comments."""

import io
import posixpath
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from itertools import count
from typing import IO

from lxml import etree

from nmt.documents.docx.paragraphs import Paragraph, paragraphs
from nmt.documents.docx.runs import Element, Styles, attributes_of, name_of
from nmt.documents.formats import DocumentJob, Doubt
from nmt.documents.inline import Code, Role, Wording, plain_text
from nmt.documents.passages import Change, translate_passages
from nmt.errors import UsageError
from nmt.formats.archives import FREE_SIZE, MAX_MEMBERS, MAX_RATIO, ZIP_ERRORS
from nmt.formats.xml_elements import FORBIDDEN

MAX_XML = 50_000_000  # bytes in the parts that are read
MAX_UNPACKED = 1_000_000_000  # bytes in all

_WORD_PART = re.compile(r"\.wordprocessingml\.(document\.main|header|footer|footnotes|endnotes|styles)\+xml")
_OTHER_TEXT = re.compile(r"\.drawingml\.(?:chart|diagramData)\+xml")
_OLE_FILE = b"\xd0\xcf\x11\xe0"
# The attributes that hold alternative texts, titles and tips.
_DESCRIPTIONS = {
    **dict.fromkeys(("docPr", "cNvPr"), ("descr", "title")),
    **dict.fromkeys(("tblCaption", "tblDescription"), ("val",)),
    **dict.fromkeys(("hyperlink", "hlinkClick"), ("tooltip",)),
    **dict.fromkeys(("shape", "rect", "roundrect", "oval", "group"), ("alt", "title")),
}
_WARNINGS = {
    "//w:del | //w:moveFrom": "has tracked changes, and its deleted text is not translated",
    "//w:altChunk": "includes other files, which are not translated; save it once with Word",
    "//w:framePr[@w:dropCap != 'none']": "has drop caps, which are translated apart from their words",
}
_FILE_NAME = re.compile(r".*\.(?:png|jpe?g|gif|svg|bmp|tiff?|webp|[ew]mf|pdf|eps)", re.IGNORECASE)
_CONTENT_TYPES = "[Content_Types].xml"
_RELATIONSHIPS = '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships"/>'
_KIND = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/comments"
_COMMENTS = "application/vnd.openxmlformats-officedocument.wordprocessingml.comments+xml"


def translate(content: bytes, job: DocumentJob) -> bytes:
    package = Package(content, job.name)
    styles, parts = _parts(package, job)
    units: list[tuple[Element, Paragraph | _Description]] = []
    for root in parts:
        units += [(root, paragraph) for paragraph in paragraphs(root, styles)]
        units += [(root, description) for description in _descriptions(root)]
    results = translate_passages([unit.pieces for _, unit in units], job)
    main = next((root for root in parts if name_of(root) == "document"), None)
    changed, doubts = [], {}
    for (root, unit), result in zip(units, results, strict=True):
        if result.changes:
            unit.rewrite(result.changes)
            changed.append(root)
        if result.doubts and root is main and isinstance(unit, Paragraph):  # no other part takes comments
            doubts[unit.element] = result.doubts
    for path, warning in _WARNINGS.items():
        if any(_has(root, path) for root in parts):
            job.review.leave_out(f"{job.name} {warning}")
    if doubts:
        comments, lists = _comments_part(package, main)
        _add_comments(comments, doubts)
        changed += [main, comments, *lists]
    return package.packed(changed) if changed else content


def _has(root: Element, path: str) -> bool:
    return root.xpath(f"boolean({path})", namespaces={"w": etree.QName(root).namespace or "-"})


def _check_limits(archive: zipfile.ZipFile, packed: int, name: str) -> None:
    """`zipfile` reads no more of a member than its stated size."""
    members = archive.infolist()
    if len(members) > MAX_MEMBERS:
        raise UsageError(f"{name} holds more than the limit of {MAX_MEMBERS:,} files")
    limit = min(max(FREE_SIZE, MAX_RATIO * packed), MAX_UNPACKED)
    if sum(member.file_size for member in members) > limit:
        raise UsageError(f"{name} unpacks to more than the limit of {limit:,} bytes for a file of its size")
    if len({member.filename.lower() for member in members}) < len(members):
        raise UsageError(f"{name} is damaged: two of its parts have the same name")
    if any(
        m.flag_bits & 1 or m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members
    ):
        raise UsageError(f"{name} is not a Word document: it is encrypted, or packed by an unusual method")


class Package:
    def __init__(self, content: bytes, name: str) -> None:
        if content.startswith(_OLE_FILE):
            raise UsageError(
                f"{name} needs a password, or is in the old .doc format; save it as a plain .docx"
            )
        try:
            self._archive = zipfile.ZipFile(io.BytesIO(content))
        except ZIP_ERRORS as error:
            raise UsageError(f"{name} is not a Word document: {error}") from None
        _check_limits(self._archive, len(content), name)
        self._name, self._left = name, MAX_XML
        self.members = {member.filename.lower(): member for member in self._archive.infolist()}
        self.paths: dict[Element, str] = {}  # of the parts in use, as the archive spells them

    def part(self, path: str, empty: str = "<empty/>") -> Element:
        """If there is none, a new one that is `empty`."""
        member = self.members.get(path.lower())
        root = self._parsed(member) if member else etree.fromstring(empty)
        self.paths[root] = member.filename if member else path
        return root

    def _parsed(self, member: zipfile.ZipInfo) -> Element:
        self._left -= member.file_size
        if self._left < 0:
            raise UsageError(f"{self._name} holds more than the limit of {MAX_XML:,} bytes of XML; split it")
        with self._reading(member) as stream:
            tree = etree.parse(stream, etree.XMLParser(resolve_entities=False, no_network=True))
        if tree.docinfo.doctype:
            raise UsageError(f"{self._name}: {member.filename!r} has a DTD, which Word's format forbids")
        return tree.getroot()

    @contextmanager
    def _reading(self, member: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
        try:
            with self._archive.open(member) as stream:
                yield stream
        except (*ZIP_ERRORS, zlib.error, etree.XMLSyntaxError) as error:
            raise UsageError(f"{self._name} is damaged: {member.filename!r}: {error}") from None

    def packed(self, changed: list[Element]) -> bytes:
        trees, packed = {self.paths[root]: root.getroottree() for root in changed}, io.BytesIO()
        added = [zipfile.ZipInfo(path) for path in trees if path.lower() not in self.members]
        with zipfile.ZipFile(packed, "w") as new:
            new.comment = self._archive.comment
            for member in [*self.members.values(), *added]:
                with new.open(copy(member), "w") as stream:
                    if tree := trees.get(member.filename):
                        tree.write(stream, encoding="UTF-8", xml_declaration=True, standalone=True)
                    else:
                        with self._reading(member) as old:
                            shutil.copyfileobj(old, stream)
        return packed.getvalue()


def _parts(package: Package, job: DocumentJob) -> tuple[Styles, list[Element]]:
    """Those that have text."""
    listed = package.part(_CONTENT_TYPES)
    defaults = {each.get("Extension", "").lower(): each.get("ContentType", "") for each in listed}
    own = {each.get("PartName", "").lower(): each.get("ContentType", "") for each in listed}
    types = {path: own.get(f"/{path}", defaults.get(path.rpartition(".")[2], "")) for path in package.members}
    kinds = {path: found[1] for path, kind in types.items() if (found := _WORD_PART.search(kind))}
    if "document.main" not in kinds.values():
        raise UsageError(f"{job.name} is not a Word document: it has no main part")
    if any(map(_OTHER_TEXT.search, types.values())):
        job.review.leave_out(f"{job.name} has charts or SmartArt, whose text is not translated")
    styles, parts = Styles(), []
    for path in kinds:
        if kinds[path] != "styles":
            parts.append(package.part(path))
        elif "/glossary/" not in f"/{path}":
            styles.read(package.part(path))
    return styles, parts


class _Description:
    def __init__(self, element: Element, key: str) -> None:
        self._element, self._key = element, key
        self._lines = re.split(r"(\s*[\r\n]\s*)", element.get(key))
        self.pieces = [
            Code(Role.BOUNDARY, 0, 0) if at % 2 else Wording(line) for at, line in enumerate(self._lines)
        ]

    def rewrite(self, changes: list[Change]) -> None:
        for first, _, pieces in changes:
            self._lines[first] = plain_text(pieces)
        self._element.set(self._key, "".join(self._lines))


def _descriptions(root: Element) -> Iterator[_Description]:
    for element in root.iter(*(f"{{*}}{name}" for name in _DESCRIPTIONS)):
        for key, value in element.items():
            if key.rpartition("}")[2] in _DESCRIPTIONS[name_of(element)] and not _FILE_NAME.fullmatch(value):
                yield _Description(element, key)


def _add_comments(comments: Element, doubts: dict[Element, list[Doubt]]) -> None:
    """Each on its paragraph. A text box takes none, so its own go to its anchor."""
    namespace = etree.QName(next(iter(doubts))).namespace

    def add(parent: Element, tag: str, **values: str) -> Element:
        return etree.SubElement(
            parent, f"{{{namespace}}}{tag}", {f"{{{namespace}}}{k}": v for k, v in values.items()}
        )

    taken = {attributes_of(each).get("id") for each in comments}
    free = (id for id in map(str, count()) if id not in taken)
    for (paragraph, own), id in zip(doubts.items(), free, strict=False):
        paragraph = [paragraph, *paragraph.iterancestors("{*}p")][-1]
        comment = add(comments, "comment", id=id, author="nmt")
        for doubt in own:
            add(add(add(comment, "p"), "r"), "t").text = FORBIDDEN.sub(" ", doubt.message)
        paragraph.insert(len(paragraph.findall("{*}pPr")), add(paragraph, "commentRangeStart", id=id))
        add(paragraph, "commentRangeEnd", id=id)
        add(add(paragraph, "r"), "commentReference", id=id)


def _comments_part(package: Package, main: Element) -> tuple[Element, list[Element]]:
    """The document's own, or a new one with the two lists of parts in which it has been entered."""
    folder, file = posixpath.split(package.paths[main])
    links = package.part(posixpath.join(folder, "_rels", f"{file}.rels"), _RELATIONSHIPS)
    own = next((each.get("Target") for each in links if each.get("Type", "").endswith("/comments")), None)
    path = posixpath.normpath(posixpath.join(folder, own or "comments.xml")).lstrip("/")
    comments = package.part(path, f'<w:comments xmlns:w="{etree.QName(main).namespace}"/>')
    if own:
        return comments, []
    types, name = package.part(_CONTENT_TYPES), f"/{package.paths[comments]}"
    etree.SubElement(links, links.tag.removesuffix("s"), Id="nmtComments", Type=_KIND, Target="comments.xml")
    etree.SubElement(types, types.tag.replace("}Types", "}Override"), PartName=name, ContentType=_COMMENTS)
    return comments, [links, types]
