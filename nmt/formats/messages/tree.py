"""A file of messages as a tree of places in its text, so that all that is not edited stays to the byte."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple, Self

import regex

CATEGORIES = ("zero", "one", "two", "few", "many", "other")  # CLDR's plural forms
MOST_READINGS = 20  # of one text; its choices multiply
_NESTED = "[^{}]*+"
for _ in range(8):
    _NESTED = rf"(?:[^{{}}]++|\{{{_NESTED}\}})*+"
_SPACE = r"(?:\s|\\[nrt\s])*+"
_ICU_CHOICE = (
    rf"\{{\s*+\w++\s*+,\s*+(?P<rule>plural|selectordinal|select)\s*+,(?:\s*+offset:\s*+\d++)?"
    rf"(?:{_SPACE}(?P<case>[-=.\w]++)\s*+\{{(?P<body>{_NESTED})\}})++{_SPACE}\}}"
)


class BadSyntax(Exception):
    """Its arguments are a place in the text, and the cause."""


class Syntax(NamedTuple):
    """How a format writes text."""

    unescape: Callable[[str], str]
    escape: Callable[[str], str]
    placeholders: str = "(?!)"  # its own, beside printf's and those in braces
    doubled: str = ""  # the characters that are written twice to be text
    markup: str = "(?!)"  # what stands in a text as it is written, without escapes
    is_icu: bool = False

    def text_at(self, source: str, start: int, end: int) -> "MessageText":
        """A text of any format may have ICU's plurals and selects."""
        text = MessageText(start, end, syntax=self)
        for found in regex.compile(f"{self.markup}|{_ICU_CHOICE}").finditer(source, start, end):
            text.children.append(choice := TreeNode(*found.span()))
            for (at, rest), body in zip(found.spans("case"), found.spans("body"), strict=True):
                name, rule, text.syntax = source[at:rest], found["rule"], self._replace(is_icu=True)
                inner = text.syntax.text_at(source, *body)
                form = None if rule == "select" else Form(name, "", rest, name == "other", rule != "plural")
                choice.children.append(TreeNode.variant(at, body[1] + 1, name, [inner], form))
        return text


class Form(NamedTuple):
    """What makes a node one form of a plural."""

    name: str  # a category, or `=1` for one count
    head: str  # how a form starts, up to its name
    rest: int  # the place after the name
    is_default: bool
    is_ordinal: bool = False
    plural: str = ""  # where the forms of several are siblings


@dataclass(eq=False)
class TreeNode:
    start: int
    end: int
    key: str = ""
    children: list["TreeNode"] = field(default_factory=list)
    form: Form | None = None
    comma: str = ""  # between its children
    inner: int | None = None  # only a group of messages has this place for its first

    @classmethod
    def variant(cls, start: int, end: int, name: str, children: list["TreeNode"], form: Form | None) -> Self:
        """The default has no key, so it is paired with a translation that needs no variants."""
        return cls(start, end, "" if name == "other" else name, children, form)

    def members(self) -> dict[str, "TreeNode"]:
        return {child.key: child for child in self.children}

    def gap(self, source: str) -> str:
        """The line end and indent before it."""
        return re.findall(r"(?:\r?\n)?[ \t]*\Z", source[max(self.start - 200, 0) : self.start])[0]

    def texts(self, form: Form | None = None) -> Iterator[tuple["MessageText", Form | None]]:
        """Each with the plural form that it is in."""
        if isinstance(self, MessageText):
            yield self, form
        for child in self.children:
            yield from child.texts(self.form or form)

    def messages(self, path: str = "") -> Iterator[tuple[str, "TreeNode"]]:
        """With their keys, after those of their groups."""
        for child in self.children:
            if child.inner is not None:
                yield from child.messages(f"{path}{child.key}/")
            elif any(child.texts()):
                yield path + child.key, child

    def readings(self, source: str) -> dict[tuple[str, ...], str]:
        """Each whole text that a user may see, by the keys that lead to it. A default's key is left out."""
        return {
            (*filter(None, [child.key]), *keys): text
            for child in self.children
            for keys, text in child.readings(source).items()
        }


@dataclass(eq=False, kw_only=True)
class MessageText(TreeNode):
    """Its children are markup, placeholders, and choices among further texts."""

    syntax: Syntax

    def stretches(self, source: str) -> list[str]:
        """Around its children, as a reader sees them."""
        edges = [self.start, *(at for each in self.children for at in (each.start, each.end)), self.end]
        return [self.syntax.unescape(source[a:b]) for a, b in zip(edges[::2], edges[1::2], strict=True)]

    def readings(self, source: str) -> dict[tuple[str, ...], str]:
        apostrophe = "''" if "'" in self.syntax.doubled else "'"
        first, *others = (each.replace(apostrophe, "'") for each in self.stretches(source))
        found: dict[tuple[str, ...], str] = {(): first}
        for child, after in zip(self.children, others, strict=True):
            own = child.readings(source) or {(): source[child.start : child.end]}
            joined = ((a + b, text + more + after) for a, text in found.items() for b, more in own.items())
            found = dict(islice(joined, MOST_READINGS))
        return found


class MessageFile(NamedTuple):
    source: str
    root: TreeNode
    language: str = ""  # if it names its own


def trimmed(source: str, start: int, end: int) -> tuple[int, int]:
    start = end - len(source[start:end].lstrip(" \t\r\n"))
    return start, start + len(source[start:end].rstrip(" \t\r\n"))


def unescaped(text: str) -> str:
    """Backslashes as in C and Java."""
    escape = r"(?s)\\(?:[uU]([0-9a-fA-F]{4})|(.))"
    named = {"n": "\n", "r": "\r", "t": "\t", "f": "\f", "b": "\b"}
    text = re.sub(escape, lambda m: chr(int(m[1], 16)) if m[1] else named.get(m[2], m[2]), text)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def escaped(text: str, special: str) -> str:
    """With a backslash also before whatever `special` finds."""
    text = re.sub(rf"\\|{special}", r"\\\g<0>", text).translate({9: r"\t", 10: r"\n", 13: r"\r"})
    return re.sub("[\0-\x1f]", lambda found: f"\\u{ord(found[0]):04x}", text)


QUOTED = Syntax(unescaped, lambda text: escaped(text, '"'))  # as in JSON
