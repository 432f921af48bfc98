"""Java's properties and Apple's .strings: lists of keys and values."""

import re

from nmt.formats.messages.tree import QUOTED, BadSyntax, MessageFile, Syntax, TreeNode, escaped, unescaped

_WRAP = r"\\(?:\r\n?|\n)[ \t\f]*+"
_PROPERTY = re.compile(
    rf"""\s++ | [#!][^\r\n]*+
    | (?P<key>(?>[^\s\\=:]|{_WRAP}|\\.)*+) (?>[ \t\f]|{_WRAP})*+ [=:]? (?>[ \t\f]|{_WRAP})*+
      (?P<value>(?>[^\\\r\n]|{_WRAP}|\\.?)*+)""",
    re.VERBOSE | re.ASCII,
)
_PROPERTIES = Syntax(
    lambda text: unescaped(re.sub(rf"(\\\\)|{_WRAP}", r"\1", text)),
    lambda text: escaped(text, r"\A[ =:]"),
    placeholders=r"#\d",  # Mozilla's
)
_GAP, _QUOTED = r"(?>\s|//[^\r\n]*+|/\*(?>.*?\*/))", r'(?>[^"\\]|\\.)*+'
_ENTRY = re.compile(
    rf"""{_GAP}++ | (?P<key>"{_QUOTED}"|[-\w.$:/]++) {_GAP}*+
    (?:= {_GAP}*+ (?:"(?P<value>{_QUOTED})"|[-\w.$:/]++) {_GAP}*+)? ;""",
    re.VERBOSE | re.DOTALL,
)


def read_properties(source: str) -> MessageFile:
    file = _listed(source, _PROPERTY, _PROPERTIES)
    for text, _ in file.root.texts():
        if re.search(r"\{\d", source[text.start : text.end]):  # it is for MessageFormat
            text.syntax = text.syntax._replace(doubled="'")
    return file


def read_strings(source: str) -> MessageFile:
    return _listed(source, _ENTRY, QUOTED)


def _listed(source: str, token: re.Pattern[str], syntax: Syntax) -> MessageFile:
    root, at = TreeNode(0, len(source), inner=len(source)), 0
    while at < len(source):
        if not (found := token.match(source, at)):
            raise BadSyntax(at, f'{source[at : at + 30].splitlines()[0]!r} is not "key" = "value";')
        if found["key"] is not None:
            key = syntax.unescape(found["key"].removeprefix('"').removesuffix('"'))
            texts = [] if found["value"] is None else [syntax.text_at(source, *found.span("value"))]
            root.children.append(TreeNode(*found.span(), key, [*texts]))
        at = found.end()
    return MessageFile(source, root)
