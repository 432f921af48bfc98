"""What each of XLIFF's inline elements is to a sentence."""

import re

from nmt.documents.coded import CodeTable
from nmt.documents.inline import Role
from nmt.formats.xml_elements import XmlElement
from nmt.text.patterns import BLOCK_ELEMENTS, PROTECTED

_AROUND_TEXT = {"g", "mrk", "pc"}
_ENDS = dict.fromkeys(("bpt", "bx", "sc", "sm", "START", "open"), Role.OPEN)
_ENDS |= dict.fromkeys(("ept", "ex", "ec", "em", "CLOSE", "close"), Role.CLOSE)
_HINTS = ("ctype", "type", "subtype", "equiv", "equiv-text")
_BREAK = re.compile(r"(?i)(?:^|\s|x-|xlf:)(?:lb|pb|cb|br|tab|line_?break)(?:\s|$)|<br\b")
_SILENT = re.compile(r"(?i)(?:^|\s|x-)(?:image|img|fmt|bookmark)(?:\s|$)|<img\b")
_ANGULAR = re.compile(r"(START|CLOSE)_(\w+?)(?:_\d+)?")  # its pairs are two empty elements
_NATIVE_TAG = re.compile(r"</?(\w+)")


class SourceContent:
    def __init__(self, text: str, codes: CodeTable) -> None:
        self._text, self._codes = text, codes
        self._open: dict[str, list[str]] = {}

    def read(self, element: XmlElement) -> str:
        """Its content, with a character for each tag."""
        parts, children = [], iter(element.children)
        for child in children:
            if isinstance(child, str):
                parts.append(self._codes.text(child))
            elif child.name == "sm" and child["translate"] == "no":
                later = (each for each in children if isinstance(each, XmlElement))
                end = next((each.end for each in later if each["startref"] == child["id"]), element.inner_end)
                parts.append(self._codes.add(Role.WORD, self._text[child.start : end]))
            else:
                parts.append(self._element(child))
        return "".join(parts)

    def _element(self, element: XmlElement) -> str:
        add, whole = self._codes.add, self._text[element.start : element.end]
        if element["translate"] == "no" or element["mtype"] == "protected":
            return add(Role.WORD, whole)
        if element.name not in _AROUND_TEXT or not element.children:
            return self._code(element, whole)
        end_tag = self._text[element.inner_end : element.end]
        if element["mtype"] == "seg" or _is_block(element["ctype"], element["dispstart"]):
            return add(Role.BOUNDARY, element.tag) + self.read(element) + add(Role.BOUNDARY, end_tag)
        opener = add(Role.OPEN, element.tag)
        return opener + self.read(element) + add(Role.CLOSE, end_tag, opener)

    def _code(self, element: XmlElement, whole: str) -> str:
        add, native = self._codes.add, "".join(each for each in element.children if isinstance(each, str))
        if _is_block(element["ctype"], native or element["equiv-text"]):
            return add(Role.BOUNDARY, whole)
        role, key = _end_of_pair(element)
        if role == Role.OPEN:
            self._open.setdefault(key, []).append(opener := add(role, whole))
            return opener
        if role == Role.CLOSE:
            return add(role, whole, (self._open.get(key) or [""]).pop())
        code = add(role := _lone_role(element, native), whole)
        if role == Role.WORD and _keeps_order(element, native):
            self._codes.ordered.append(code)
        return code


def _end_of_pair(element: XmlElement) -> tuple[Role | None, str]:
    """Which end it is, if any, and the name that it shares with the other."""
    angular = _ANGULAR.fullmatch(element["id"]) if element.name == "x" else None
    side = angular[1] if angular else element["pos"]
    key = angular[2] if angular else element["rid"] or element["startref"] or element["id"]
    return _ENDS.get(element.name) or _ENDS.get(side), key


def _lone_role(element: XmlElement, native: str) -> Role:
    hints = " ".join([*(element[each] for each in _HINTS), native])
    if _BREAK.search(hints):
        return Role.LINE_BREAK
    return Role.WORD if element.name in ("x", "ph") and not _SILENT.search(hints) else Role.MARK


def _keeps_order(element: XmlElement, native: str) -> bool:
    directive = PROTECTED.fullmatch(native or element["equiv-text"] or element["disp"])
    return bool(directive and directive["ordered"]) or element["canreorder"] in ("no", "firstNo")


def _is_block(kind: str, native: str) -> bool:
    """Such as a paragraph or an item of a list in HTML."""
    tag = _NATIVE_TAG.match(native)
    return not BLOCK_ELEMENTS.isdisjoint([kind.removeprefix("x-").removeprefix("html-"), tag and tag[1]])
