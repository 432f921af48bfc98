"""Android's string resources."""

import html
import re
from pathlib import Path

from nmt.formats.messages.tree import Form, MessageFile, Syntax, TreeNode, escaped, trimmed, unescaped
from nmt.formats.reader import NotParallel, ReadOptions
from nmt.formats.safe_xml import XmlReader
from nmt.formats.xml_elements import XmlElement, xml_text

_CDATA = r"<!\[CDATA\[((?>(?!\]\]>)[\s\S])*+)\]\]>"
_TAG = r"""<(?>[^>"']|"[^"]*+"|'[^']*+')*+>"""
_MARKUP = rf"{_CDATA}(*SKIP)(*FAIL)|(?s:<!--.*?-->|<xliff:g\b[^>]*+(?<!/)>.*?</xliff:g>)|{_TAG}"


def _unquoted(text: str) -> str:
    """White space counts only between quotation marks."""
    parts = re.compile(r'(?s)(\\.)|"((?>[^"\\]|\\.)*+)"?|[ \t\r\n]+')
    return unescaped(parts.sub(lambda found: found[1] or (" " if found[2] is None else found[2]), text))


def _from_xml(text: str) -> str:
    parts = enumerate(re.split(_CDATA, text))
    return _unquoted("".join(part if at % 2 else html.unescape(part) for at, part in parts))


def _escaped(text: str) -> str:
    return re.sub(r"\A | \Z|(?<= ) ", r"\\u0020", escaped(text, r"""["']|\A[@?]"""))


_IN_XML = Syntax(_from_xml, lambda text: xml_text(_escaped(text)), markup=_MARKUP)
_IN_CDATA = Syntax(_unquoted, lambda text: _escaped(text).replace("]]>", r"]]\u003e"))


def read_android(source: str, name: str) -> MessageFile:
    source = re.sub(r"(<resources\b[^<>]*)/>", r"\1>\n</resources>", source)
    reader = XmlReader(Path(name), ReadOptions(), {"string", "string-array", "plurals"}, source)
    parts = [_resource(source, each, around[0]) for each, around in reader.units() if len(around) == 1]
    if reader.root.name != "resources":
        raise NotParallel(f"{name} is not Android's strings: its root is {reader.root.written_name[:30]}")
    return MessageFile(source, TreeNode(0, len(source), children=parts, inner=reader.root.inner_start))


def _resource(source: str, element: XmlElement, root: XmlElement) -> TreeNode:
    part = TreeNode(
        element.start, element.end, f"{element.name}/{element['name']} {element['product']}".strip()
    )
    if "false" in (element["translatable"], root["translatable"]):
        return part
    part.children = _value(source, element) if element.name == "string" else []
    for at, item in enumerate(element.find("item")):
        name, form = item["quantity"] or str(at), None
        if found := re.search(r"""quantity\s*=\s*["']\s*(\w+)""", item.tag):
            form = Form(name, item.tag[: found.start(1)], item.start + found.end(), name == "other")
        part.children.append(TreeNode.variant(item.start, item.end, name, _value(source, item), form))
    return part


def _value(source: str, element: XmlElement) -> list[TreeNode]:
    start, end = trimmed(source, element.inner_start, element.inner_end)
    if source.startswith(("@", "?"), start, end) or element["translatable"] == "false":  # a reference
        return []
    whole = re.compile(_CDATA).fullmatch(source, start, end)
    span, syntax = (trimmed(source, *whole.span(1)), _IN_CDATA) if whole else ((start, end), _IN_XML)

    def escape(text: str) -> str:
        """aapt takes two percent signs for a faulty format, and has no escape for them."""
        is_refused = text.count("%") > 1 >= source.count("%", start, end) and "%%" not in text
        return syntax.escape(text.replace("%", "％") if is_refused else text)

    return [syntax._replace(escape=escape).text_at(source, *span)]
