"""What each of XLIFF's inline elements is to a sentence."""

import re
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import groupby

from nmt.documents.coded import CodeTable
from nmt.documents.inline import Role
from nmt.formats.xliff import XliffUnit
from nmt.formats.xml_elements import XmlElement
from nmt.spans.patterns import BLOCK_ELEMENTS, protected

_AROUND_TEXT = {"g", "mrk", "pc"}
_ENDS = dict.fromkeys(("bpt", "bx", "sc", "sm", "START", "open"), Role.OPEN)
_ENDS |= dict.fromkeys(("ept", "ex", "ec", "em", "CLOSE", "close"), Role.CLOSE)
_HINTS = ("ctype", "type", "subtype", "equiv", "equiv-text")
_BREAK = re.compile(r"(?i)(?:^|\s|x-|xlf:)(?:lb|pb|cb|br|tab|line_?break)(?:\s|$)|<br\b")
_SILENT = re.compile(r"(?i)(?:^|\s|x-)(?:image|img|fmt|bookmark)(?:\s|$)|<img\b")
_ANGULAR = re.compile(r"(START|CLOSE)_(\w+?)(?:_\d+)?")  # its pairs are two empty elements
_NATIVE_TAG = re.compile(r"</?(\w+)")
TRANSLATED_INSIDE = re.compile(r"""\stranslate\s*=\s*["']yes""")

Marks = list[tuple[str, bool]]  # each one's id, and whether its text is to be translated; the last counts


def marks_before(units: Sequence[XliffUnit]) -> Iterator[tuple[XliffUnit, Marks]]:
    """Those that are open where each starts: version 2's `sm` reaches over the segments of its unit."""
    for _, own in groupby(units, lambda unit: unit.ancestors[-1]):
        marks: Marks = []
        for unit in own:
            if unit.element.name != "ignorable":
                yield unit, [("<unit", unit.is_translatable), *marks]
            marks = reduce(_marks_after, unit.element.find("sm", "em"), marks)


def _marks_after(marks: Marks, element: XmlElement) -> Marks:
    if element.name == "sm" and element["translate"]:
        return [*marks, (element["id"], element["translate"] == "yes")]
    return [mark for mark in marks if element.name != "em" or mark[0] != element["startref"]]


class SourceContent:
    def __init__(self, text: str, codes: CodeTable, marks: Marks) -> None:
        self._text, self._codes, self._marks = text, codes, list(marks)
        self._open: dict[str, list[str]] = {}

    def read(self, element: XmlElement) -> str:
        """Its content, with a character for each tag and for each stretch that is not to be translated."""
        parts, read = [], element.inner_start
        for at, child in enumerate(element.children):
            if isinstance(child, XmlElement):
                parts.append(self._child(child))
                read = child.end
            elif self._marks[-1][1]:
                parts.append(self._codes.text(child))
            else:
                later = (each.start for each in element.children[at:] if isinstance(each, XmlElement))
                start, read = read, next(later, element.inner_end)
                parts.append(self._codes.add(Role.WORD, self._text[start:read]))
        return "".join(parts)

    def _child(self, child: XmlElement) -> str:
        whole, before = self._text[child.start : child.end], self._marks
        self._marks = _marks_after(before, child)
        if self._marks != before:
            return self._codes.add(Role.MARK if before[-1][1] and self._marks[-1][1] else Role.WORD, whole)
        asked = "no" if child["mtype"] == "protected" else child["translate"]
        translates = asked == "yes" or (self._marks[-1][1] and not asked)
        if not translates and not TRANSLATED_INSIDE.search(whole):
            return self._codes.add(Role.WORD, whole)
        self._marks.append(own := (f"<{child.start}", translates))
        content = self._element(child)
        self._marks.remove(own)
        return content

    def _element(self, element: XmlElement) -> str:
        add, whole = self._codes.add, self._text[element.start : element.end]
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
    directive = protected().fullmatch(native or element["equiv-text"] or element["disp"])
    return bool(directive and directive["ordered"]) or element["canreorder"] in ("no", "firstNo")


def _is_block(kind: str, native: str) -> bool:
    """Such as a paragraph or an item of a list in HTML."""
    tag = _NATIVE_TAG.match(native)
    return not BLOCK_ELEMENTS.isdisjoint([kind.removeprefix("x-").removeprefix("html-"), tag and tag[1]])
