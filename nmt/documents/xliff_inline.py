"""What each of XLIFF's inline elements is to a sentence."""

import re

from nmt.documents.coded import CodeTable
from nmt.documents.inline import Role
from nmt.documents.xml_spans import XmlSpan
from nmt.text.patterns import BLOCK_ELEMENTS, PROTECTED

_AROUND_TEXT = {"g", "mrk", "pc"}
_STARTS, _ENDS = {"bpt", "bx", "sc", "sm"}, {"ept", "ex", "ec", "em"}
_HINTS = ("ctype", "type", "subType", "equiv", "equiv-text")
_BREAK = re.compile(r"(?i)(?:^|\s|x-|xlf:)(?:lb|pb|cb|br|tab|line_?break)(?:\s|$)|<br\b")
_SILENT = re.compile(r"(?i)(?:^|\s|x-)(?:image|img|fmt|bookmark)(?:\s|$)|<img\b")
_ANGULAR = re.compile(r"(START|CLOSE)_(\w+?)(?:_\d+)?")  # its pairs are two empty elements
_NATIVE_TAG = re.compile(r"</?(\w+)")


class SourceContent:
    def __init__(self, text: str, codes: CodeTable) -> None:
        self._text, self._codes = text, codes
        self._open: dict[str, list[str]] = {}

    def read(self, element: XmlSpan) -> str:
        """Its content, with a character for each tag."""
        parts, children = [], iter(element.children)
        for child in children:
            if isinstance(child, str):
                parts.append(self._codes.text(child))
            elif child.name == "sm" and child["translate"] == "no":
                ends = (
                    each for each in children if isinstance(each, XmlSpan) and each["startRef"] == child["id"]
                )
                end = next((each.end for each in ends), element.inner_end)
                parts.append(self._codes.add(Role.WORD, self._text[child.start : end]))
            else:
                parts.append(self._element(child))
        return "".join(parts)

    def _element(self, element: XmlSpan) -> str:
        add, whole = self._codes.add, self._text[element.start : element.end]
        if element["translate"] == "no" or element["mtype"] == "protected":
            return add(Role.WORD, whole)
        if element.name not in _AROUND_TEXT or not element.children:
            return self._code(element, whole)
        end_tag = self._text[element.inner_end : element.end]
        if element["mtype"] == "seg" or _is_block(element["ctype"], element["dispStart"]):
            return add(Role.BOUNDARY, element.tag) + self.read(element) + add(Role.BOUNDARY, end_tag)
        opener = add(Role.OPEN, element.tag)
        return opener + self.read(element) + add(Role.CLOSE, end_tag, opener)

    def _code(self, element: XmlSpan, whole: str) -> str:
        add, name = self._codes.add, element.name
        native = "".join(each for each in element.children if isinstance(each, str))
        angular = _ANGULAR.fullmatch(element["id"]) if name == "x" else None
        side = angular[1] if angular else element["pos"]
        key = angular[2] if angular else element["rid"] or element["startRef"] or element["id"]
        if _is_block(element["ctype"], native or element["equiv-text"]):
            return add(Role.BOUNDARY, whole)
        if name in _STARTS or side in ("START", "open"):
            self._open.setdefault(key, []).append(opener := add(Role.OPEN, whole))
            return opener
        if name in _ENDS or side in ("CLOSE", "close"):
            return add(Role.CLOSE, whole, (self._open.get(key) or [""]).pop())
        hints = " ".join([*(element[each] for each in _HINTS), native])
        if _BREAK.search(hints):
            return add(Role.LINE_BREAK, whole)
        if name not in ("x", "ph") or _SILENT.search(hints):
            return add(Role.MARK, whole)
        code, directive = (
            add(Role.WORD, whole),
            PROTECTED.fullmatch(native or element["equiv-text"] or element["disp"]),
        )
        if (directive and directive["ordered"]) or element["canReorder"] in ("no", "firstNo"):
            self._codes.ordered.append(code)
        return code


def _is_block(kind: str, native: str) -> bool:
    """Such as a paragraph or an item of a list in HTML."""
    tag = _NATIVE_TAG.match(native)
    return kind.removeprefix("x-").removeprefix("html-") in BLOCK_ELEMENTS or bool(
        tag and tag[1] in BLOCK_ELEMENTS
    )
