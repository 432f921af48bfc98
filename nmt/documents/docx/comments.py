"""Doubts as Word's comments, each on its paragraph."""

import posixpath
from collections.abc import Callable, Mapping, Sequence
from itertools import count

from lxml import etree

from nmt.documents.docx.runs import Element, attributes_of, name_of
from nmt.documents.formats import Doubt
from nmt.formats.xml_elements import FORBIDDEN

_RELATIONSHIPS = '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships"/>'
_KIND = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/comments"
_CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.comments+xml"

OpenPart = Callable[[str, str], tuple[str, Element]]  # from its name, and what a new one holds


def with_comments(
    open_part: OpenPart, parts: Mapping[str, Element], doubts: Sequence[tuple[Element, list[Doubt]]]
) -> dict[str, Element]:
    """The parts that this changes. Only the main text takes comments, so a text box's go to its anchor."""
    name, main = next((name, root) for name, root in parts.items() if name_of(root) == "document")
    ours = [(each, own) for each, own in doubts if each.getroottree().getroot() is main]
    if not ours:
        return {}
    namespace = etree.QName(main).namespace
    changed, comments = _comments_part(open_part, name, namespace)

    def add(parent: Element, tag: str, **values: str) -> Element:
        return etree.SubElement(
            parent, f"{{{namespace}}}{tag}", {f"{{{namespace}}}{k}": v for k, v in values.items()}
        )

    taken = {attributes_of(each).get("id") for each in comments}
    for (paragraph, own), id in zip(ours, (id for id in map(str, count()) if id not in taken), strict=False):
        paragraph = [paragraph, *paragraph.iterancestors("{*}p")][-1]
        comment = add(comments, "comment", id=id, author="nmt")
        for doubt in own:
            add(add(add(comment, "p"), "r"), "t").text = FORBIDDEN.sub(" ", doubt.message)
        paragraph.insert(len(paragraph.findall("{*}pPr")), add(paragraph, "commentRangeStart", id=id))
        add(paragraph, "commentRangeEnd", id=id)
        add(add(paragraph, "r"), "commentReference", id=id)
    return changed | {name: main}


def _comments_part(open_part: OpenPart, main: str, namespace: str) -> tuple[dict[str, Element], Element]:
    """The document's own, or a new one that is entered in its two lists of parts."""
    folder, file = posixpath.split(main)
    links_name, links = open_part(posixpath.join(folder, "_rels", f"{file}.rels"), _RELATIONSHIPS)
    own = next((each.get("Target") for each in links if each.get("Type", "").endswith("/comments")), None)
    path = posixpath.normpath(posixpath.join(folder, own or "comments.xml")).lstrip("/")
    name, comments = open_part(path, f'<w:comments xmlns:w="{namespace}"/>')
    if own:
        return {name: comments}, comments
    types_name, types = open_part("[Content_Types].xml", "")
    etree.SubElement(links, links.tag.removesuffix("s"), Id="nmtComments", Type=_KIND, Target="comments.xml")
    etree.SubElement(
        types, types.tag.replace("}Types", "}Override"), PartName=f"/{name}", ContentType=_CONTENT_TYPE
    )
    return {name: comments, links_name: links, types_name: types}, comments
