"""Word's files: a zip of XML parts. Only the parts whose text changes are written anew."""

import io
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from copy import copy

from lxml import etree

from nmt.documents.docx.comments import with_comments
from nmt.documents.docx.paragraphs import Paragraph, paragraphs
from nmt.documents.docx.runs import Element, Styles, name_of
from nmt.documents.formats import DocumentJob, Doubt
from nmt.documents.inline import Code, Role, Wording, plain_text
from nmt.documents.passages import Change, translate_passages
from nmt.errors import UsageError
from nmt.formats.archives import FREE_SIZE, MAX_MEMBERS, MAX_RATIO, ZIP_ERRORS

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


def translate(content: bytes, job: DocumentJob) -> bytes:
    if content.startswith(_OLE_FILE):
        raise UsageError(
            f"{job.name} needs a password, or is in the old .doc format; save it as a plain .docx"
        )
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
    except ZIP_ERRORS as error:
        raise UsageError(f"{job.name} is not a Word document: {error}") from None
    _check_limits(archive, len(content), job.name)
    styles, parts = _parts(package := Package(archive, job.name), job)
    units: list[tuple[str, Paragraph | _Description]] = []
    for name, root in parts.items():
        units += [(name, paragraph) for paragraph in paragraphs(root, styles)]
        units += [(name, description) for description in _descriptions(root)]
    changed = set()
    doubts: dict[int, list[Doubt]] = {}

    def note(number: int, _: int, doubt: Doubt) -> Doubt:
        doubts.setdefault(number, []).append(doubt)
        return doubt

    translated = translate_passages([unit.pieces for _, unit in units], job, note)
    for (name, unit), changes in zip(units, translated, strict=True):
        if changes:
            unit.rewrite(changes)
            changed.add(name)
    for path, warning in _WARNINGS.items():
        if any(_has(root, path) for root in parts.values()):
            job.review.leave_out(f"{job.name} {warning}")
    commented = [
        (unit.element, own) for at, own in doubts.items() if isinstance(unit := units[at][1], Paragraph)
    ]
    written = {name: parts[name] for name in changed} | with_comments(package.part, parts, commented)
    return _packed(archive, written, job.name) if written else content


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
    def __init__(self, archive: zipfile.ZipFile, name: str) -> None:
        self._archive, self._name, self._left = archive, name, MAX_XML
        self.members = {f"/{member.filename.lower()}": member for member in archive.infolist()}

    def parsed(self, path: str) -> Element:
        """`path` starts with a slash, and is in lower case."""
        member, name = self.members[path], self._name
        self._left -= member.file_size
        if self._left < 0:
            raise UsageError(f"{name} holds more than the limit of {MAX_XML:,} bytes of XML; split it")
        parser = etree.XMLParser(resolve_entities=False, no_network=True)
        try:
            with self._archive.open(member) as stream:
                tree = etree.parse(stream, parser)
        except (*ZIP_ERRORS, zlib.error, etree.XMLSyntaxError) as error:
            raise UsageError(f"{name} is damaged: {member.filename!r}: {error}") from None
        if tree.docinfo.doctype:
            raise UsageError(f"{name}: {member.filename!r} has a DTD, which Word's format forbids")
        return tree.getroot()

    def part(self, name: str, empty: str) -> tuple[str, Element]:
        """With its name as the archive spells it. If there is none, a new one that is `empty`."""
        member = self.members.get(path := f"/{name.lower()}")
        return (member.filename, self.parsed(path)) if member else (name, etree.fromstring(empty))


def _parts(package: Package, job: DocumentJob) -> tuple[Styles, dict[str, Element]]:
    members, parsed, name = package.members, package.parsed, job.name
    listed = list(parsed("/[content_types].xml")) if "/[content_types].xml" in members else []
    defaults = {each.get("Extension", "").lower(): each.get("ContentType", "") for each in listed}
    own = {each.get("PartName", "").lower(): each.get("ContentType", "") for each in listed}
    types = {path: own.get(path, defaults.get(path.rpartition(".")[2], "")) for path in members}
    kinds = {path: found[1] for path, kind in types.items() if (found := _WORD_PART.search(kind))}
    if "document.main" not in kinds.values():
        raise UsageError(f"{name} is not a Word document: it has no main part")
    if any(map(_OTHER_TEXT.search, types.values())):
        job.review.leave_out(f"{name} has charts or SmartArt, whose text is not translated")
    styles, parts = Styles(), {}
    for path in kinds:
        if kinds[path] != "styles":
            parts[members[path].filename] = parsed(path)
        elif "/glossary/" not in path:
            styles.read(parsed(path))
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


def _packed(archive: zipfile.ZipFile, changed: dict[str, Element], name: str) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as new:
        new.comment = archive.comment
        added = [zipfile.ZipInfo(each) for each in changed if each not in archive.NameToInfo]
        for member in [*archive.infolist(), *added]:
            try:
                with new.open(copy(member), "w") as stream:
                    if member.filename in changed:
                        tree = changed[member.filename].getroottree()
                        tree.write(stream, encoding="UTF-8", xml_declaration=True, standalone=True)
                    else:
                        with archive.open(member) as old:
                            shutil.copyfileobj(old, stream)
            except (*ZIP_ERRORS, zlib.error) as error:
                raise UsageError(f"{name} is damaged: {member.filename!r}: {error}") from None
    return packed.getvalue()
