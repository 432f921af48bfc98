"""WMT's test sets: the SGML of one side, which IWSLT's XML is too, and the XML that holds all sides."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from nmt.errors import UsageError
from nmt.formats.columns.records import pick_from_records
from nmt.formats.reader import ParallelText, ReadOptions, Remarks, best_match
from nmt.formats.safe_xml import XmlReader
from nmt.text.lines import MAX_WHOLE, InputFile, read_text

MAX_SEGMENTS = 5_000_000
_TAG = re.compile(r"<(/?)(doc|seg|srcset|refset|tstset)\b([^<>]*)>", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""\b(\w{1,20})\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S+))""")
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|#\d{1,7}|#x[0-9a-fA-F]{1,6});")  # any other & is text

SegmentKey = tuple[str, str]  # its document and its id


@dataclass
class WmtText:
    """The source, one reference or one system's output."""

    role: str  # src, ref or hyp
    name: str = ""
    language: str = ""
    segments: dict[SegmentKey, str] = field(default_factory=dict)
    lines: dict[SegmentKey, int] = field(default_factory=dict)  # only XML's are kept


def read_sgml(path: InputFile, options: ReadOptions) -> list[WmtText]:
    """It is not XML: `&` and `<` stand in its text as they are."""
    text = read_text(path, options.encoding)
    versions: dict[str, WmtText] = {}
    about: dict[str, str] = {}
    opened = None
    for tag in _TAG.finditer(text):
        closes, name = tag[1], tag[2].lower()
        if opened and not (closes and name == "seg"):
            break
        if opened:
            system = about.get("sysid") or about.get("refid", "")
            version = versions.setdefault(system, WmtText("", system))
            key = about.get("docid", ""), about.get("id", "")
            key = (key[0], f"{key[1]}+{len(version.segments)}") if key in version.segments else key
            content = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text[opened.end() : tag.start()])
            version.segments[key], opened = re.sub(r"[ \t\r\n]+", " ", content).strip(), None
        elif not closes:
            about |= {found[0].lower(): "".join(found[1:]) for found in _ATTRIBUTE.findall(tag[3])}
            opened = tag if name == "seg" else None
    if opened:
        line = text.count("\n", 0, opened.start()) + 1
        raise UsageError(f"{path}, line {line}: a <seg> is not closed")
    if not versions:
        raise UsageError(f"{path} holds no <seg>")
    return list(versions.values())


def read_dataset(path: InputFile, options: ReadOptions) -> list[WmtText]:
    """Where the file has references, the sources that have none are left out, as sacreBLEU leaves them."""
    versions = _texts_in(XmlReader(path, options, {"src", "ref", "hyp"}))
    sources = next((version for version in versions if version.role == "src"), None)
    if sources is None:
        raise UsageError(f"{path} holds no <src>")
    if len(versions) * len(sources.segments) > MAX_SEGMENTS:  # each text gets a place for every source
        raise UsageError(
            f"{path} has {len(versions):,} texts of {len(sources.segments):,} segments, and the limit is "
            f"{MAX_SEGMENTS:,} segments in all; split it"
        )
    references = [version.segments for version in versions if version.role == "ref"]
    keys = [key for key in sources.segments if not references or any(each.get(key) for each in references)]
    for version in versions:
        version.segments = {key: version.segments.get(key, "") for key in keys}
    return [each for each in versions if each.role == "hyp" or each is sources or any(each.segments.values())]


def with_role(versions: list[WmtText], role: str, language: str, path: InputFile) -> list[WmtText]:
    """Those in one language. A test set of the other direction is turned round."""
    found = [version for version in versions if version.role == role]
    if not found:
        raise UsageError(f"{path} holds no <{role}>")
    languages = list(dict.fromkeys(version.language for version in found))
    if chosen := best_match(language, languages):
        return [version for version in found if version.language == chosen]
    others = [each for each in versions if {each.role, role} == {"src", "ref"}]
    if turned := next((each for each in others if best_match(language, [each.language])), None):
        return [turned]
    if len(languages) > 1:
        raise UsageError(f"{path} has a <{role}> in each of {', '.join(languages)}; name the language")
    return found


def read_wmt_pairs(path: InputFile, options: ReadOptions) -> ParallelText:
    """Each source with its first reference in each language."""
    versions = [version for version in read_dataset(path, options) if version.role != "hyp"]
    versions.sort(key=lambda version: version.role != "src")

    def records() -> Iterator[tuple[int, dict[str, str]]]:
        for key in versions[0].segments:
            record: dict[str, str] = {}
            for version in versions:
                name = version.language or ("source" if version.role == "src" else "target")
                record[name] = record.get(name) or version.segments[key]
            yield versions[0].lines[key], record

    remarks = Remarks(str(path), options.left_out)
    if len({version.language for version in versions}) < len(versions):
        remarks.doubts.append(f"{path} has several references; the first of each segment is used")
    return pick_from_records(records(), path, options, remarks, "WMT XML", by_language=True)


def _texts_in(reader: XmlReader) -> list[WmtText]:
    versions: dict[tuple[str, str, str], WmtText] = {}
    size = 0
    for part, ancestors in reader.units():
        document = next((each["id"] or f"line {each.line}" for each in ancestors if each.name == "doc"), "")
        who = "" if part.name == "src" else part["translator"] or part["system"]
        about = part.name, who, part["lang"] or part["language"]
        version = versions.setdefault(about, WmtText(*about))
        for segment in part.find("seg"):
            key = document, segment["id"] or str(len(version.segments))
            version.segments[key], version.lines[key] = reader.segment(segment), segment.line
        if (size := size + len(part.text)) > MAX_WHOLE:
            reader.refuse(f"longer than the limit of {MAX_WHOLE:,} characters for its format")
    return list(versions.values())
