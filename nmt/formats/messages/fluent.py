"""Fluent, as its own parser reads it."""

import re
from typing import Any

import regex
from fluent.syntax import ast, parse

from nmt.formats.messages.tree import (
    CATEGORIES,
    BadSyntax,
    Form,
    MessageFile,
    MessageText,
    Syntax,
    TreeNode,
    trimmed,
)

_NOT_TEXT = re.compile(r"(?i)style|.*(?:access|command)-?key|key|keycode|modifiers")  # attributes


def read_fluent(source: str) -> MessageFile:
    if "\r" in source and "\n" not in source:  # it would be one line
        raise BadSyntax(0, "its lines end in CR alone")
    root, entries = TreeNode(0, len(source), inner=len(source)), list[Any](parse(source).body)
    for entry in entries:
        if isinstance(entry, ast.Junk):
            error: Any = entry.annotations[0]
            raise BadSyntax(error.span.start, error.message)
        if type(entry) in (ast.Message, ast.Term):
            is_term = type(entry) is ast.Term  # whose attributes are grammar
            shown = [each for each in entry.attributes if not (is_term or _NOT_TEXT.fullmatch(each.id.name))]
            patterns = {"": entry.value} | {each.id.name: each.value for each in shown}
            texts = [_text(source, pattern, key) for key, pattern in patterns.items() if pattern]
            span = trimmed(source, entry.id.span.start - is_term, entry.span.end)
            root.children.append(TreeNode(*span, "-" * is_term + entry.id.name, [*texts]))
    return MessageFile(source, root)


def _text(source: str, pattern: Any, key: str = "") -> MessageText:
    start, end = trimmed(source, pattern.span.start, pattern.span.end)
    wrap = min(re.findall(r"\n +(?=[^\s}])", source[start:end]), key=len, default="\n    ")

    def escape(text: str) -> str:
        text = re.sub(r"\n(?!\n)", wrap, regex.sub(r"(?m)(?<=^ *)[\[*.]", r'{"\g<0>"}', text))
        return text.replace("\n", "\r\n") if "\r\n" in source[start:end] else text

    syntax = Syntax(lambda text: text.replace("\r\n", "\n").replace(wrap, "\n"), escape)
    placeables: list[Any] = [each for each in pattern.elements if type(each) is ast.Placeable]
    children = [
        TreeNode(each.span.start, each.span.end, "", _variants(source, each.expression))
        for each in placeables
    ]
    return MessageText(start, end, key, children, syntax=syntax)


def _variants(source: str, select: Any) -> list[TreeNode]:
    if not hasattr(select, "variants"):
        return []
    selector, parts = source[select.selector.span.start : select.selector.span.end], []
    names = [getattr(each.key, "name", None) or f"={each.key.value}" for each in select.variants]
    is_plural = selector.startswith(("$", "NUMBER")) and all(n in CATEGORIES or n[0] == "=" for n in names)
    for name, each in zip(names, select.variants, strict=True):
        text, key = _text(source, each.value), "" if each.default else name
        head = " [" if each.default else "["
        form = Form(name, head, each.key.span.end, each.default, "ordinal" in selector) if is_plural else None
        parts.append(TreeNode(each.span.start, text.end, key, [text], form))
    return parts
