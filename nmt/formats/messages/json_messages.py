"""Messages in JSON: i18next's, Flutter's ARB, a WebExtension's, and Xcode's string catalogues."""

import json
import re
from collections.abc import Iterator
from typing import Any

from nmt.formats.messages.tree import CATEGORIES, QUOTED, BadSyntax, Form, MessageFile, Syntax, TreeNode

_TOKEN = re.compile(r'"(?>[^"\\]|\\.)*+"|[{}\[\]]|[^\s,:{}\[\]]++')
_PLURAL_KEY = re.compile(rf"(.+_)({'|'.join(CATEGORIES)})")
_I18NEXT = QUOTED._replace(placeholders=r"\$t\([^()]*+\)|</?\d+/?>")
_ARB = QUOTED._replace(is_icu=True)
_EXTENSION = QUOTED._replace(placeholders=r"\$[\w@]+\$|\$\d", doubled="$")
_XCODE = QUOTED._replace(placeholders=r"%arg|\^\[|\]\(inflect: *\w+\)")


def read_json_messages(source: str, name: str) -> MessageFile:
    whole, root = _parsed(source)
    entries = [each for each in whole.values() if isinstance(each, dict) and "message" in each]
    is_extension = 2 * len(entries) >= len(whole) > 0 and (
        name == "messages.json" or all(map(is_extension_entry, entries))
    )
    if name.endswith(".arb"):
        for member in root.children:
            member.inner = None
            member.children = [] if member.key.startswith("@") else _string(source, member, _ARB)
    elif is_extension:
        for member in root.children:
            member.inner, value = None, member.members().get("message")
            member.children = _string(source, value, _EXTENSION) if value else []
    else:
        _as_i18next(source, root)
    return MessageFile(source, root, str(whole.get("@@locale", "")))


def is_extension_entry(entry: dict[str, Any]) -> bool:
    return {"message"} <= entry.keys() <= {"message", "description", "placeholders"}


def _as_i18next(source: str, group: TreeNode) -> None:
    keys = group.members()
    for member in group.children:
        _as_i18next(source, member)
        member.children += _string(source, member, _I18NEXT) if member.key != "$schema" else []
        found = _PLURAL_KEY.fullmatch(member.key)
        other = keys.get(f"{found[1]}other") if found else None
        # Alone, `gender_other` is a context.
        if found and other and (f"{found[1]}one" in keys or "{{count" in source[other.start : other.end]):
            _mark_form(source, member, found[2], found[1])


def read_xcstrings(source: str, language: str) -> MessageFile:
    """Its messages are the localisations in this language."""
    whole, root = _parsed(source)
    strings = root.members().get("strings")
    for entry in strings.children if strings else ():
        for member in entry.children:
            for each in member.children if member.key == "localizations" else ():
                each.inner = None
                if each.key == language:
                    _as_localisation(source, each)
    return MessageFile(source, root, str(whole.get("sourceLanguage", "")))


def _as_localisation(source: str, node: TreeNode) -> None:
    for member in node.children:
        _as_localisation(source, member)
        if node.key == "values" or (node.key, member.key) == ("stringUnit", "value"):
            member.children = _string(source, member, _XCODE)
        elif node.key == "plural":
            _mark_form(source, member, member.key, "")


def xcstrings_entries(source: str) -> tuple[dict[str, Any], list[tuple[dict[str, Any], Any]]]:
    """The catalogue, and each entry to be translated with its source's localisation, which may be its key."""
    whole, entries = _parsed(source)[0], []
    try:
        for key, entry in whole["strings"].items():
            own = entry.get("localizations", {}).get(whole["sourceLanguage"])
            if key and entry.get("shouldTranslate", True) and entry.get("extractionState") != "stale":
                entries.append((entry, own or {"stringUnit": {"state": "new", "value": key}}))
    except (KeyError, AttributeError, TypeError):
        raise BadSyntax(0, "a string catalogue has a sourceLanguage, and its strings are objects") from None
    return whole, entries


def xcstrings_template(source: str, language: str) -> MessageFile:
    """As Xcode writes it, with the source's text as this language's."""
    whole, entries = xcstrings_entries(source)
    for entry, own in entries:
        copy = json.loads(re.sub(r'"state": "\w+"', '"state": "needs_review"', json.dumps(own)))
        entry["localizations"] = dict(sorted((entry.get("localizations", {}) | {language: copy}).items()))
    return read_xcstrings(json.dumps(whole, indent=2, separators=(",", " : "), ensure_ascii=False), language)


def _parsed(source: str) -> tuple[dict[str, Any], TreeNode]:
    try:
        whole = json.loads(source)
    except ValueError as error:
        raise BadSyntax(getattr(error, "pos", 0), getattr(error, "msg", "a number is too long")) from None
    if not isinstance(whole, dict):
        raise BadSyntax(0, "it is not an object of messages")
    tokens = _TOKEN.finditer(source)
    return whole, _value(next(tokens), tokens)


def _value(first: re.Match[str], tokens: Iterator[re.Match[str]]) -> TreeNode:
    """A member's node starts at its key. An array is one message."""
    node = TreeNode(*first.span(), comma=",", inner=first.end() if first[0] == "{" else None)
    while first[0] in "{[" and (token := next(tokens))[0] not in "}]":
        member = _value(next(tokens) if first[0] == "{" else token, tokens)
        member.start = token.start()
        member.key = json.loads(token[0]) if first[0] == "{" else str(len(node.children))
        node.children.append(member)
    node.end = token.end() if first[0] in "{[" else node.end
    return node


def _string(source: str, member: TreeNode, syntax: Syntax) -> list[TreeNode]:
    """Its value, if that is a string."""
    if source[member.end - 1] != '"':
        return []
    *_, value = _TOKEN.finditer(source, member.start, member.end)
    return [syntax.text_at(source, value.start() + 1, value.end() - 1)]


def _mark_form(source: str, member: TreeNode, name: str, plural: str) -> None:
    rest = next(_TOKEN.finditer(source, member.start)).end() - 1
    head = source[member.start : rest - len(name)]
    member.form = Form(name, head, rest, name == "other", plural.endswith("_ordinal_"), plural)
