"""YAML without its surprises.

Scalars stay text until the type of their setting is known, so `1e-3` can be a number, `no` Norwegian and
`010` ten. Every value remembers where it was written.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import yaml

from nmt.errors import UsageError

MAX_BYTES = 256 * 1024
MAX_VALUES = 50_000  # with aliases expanded
MAX_DEPTH = 16
NULLS = ("", "~", "null")


@dataclass(frozen=True)
class Node:
    value: Any  # a scalar, a list of nodes or a dictionary of nodes
    where: str


def parse(content: bytes | str, name: str, numbered: bool = True) -> Node:
    """Reads one YAML document. Messages call it `name`, and give line numbers if `numbered`."""
    if len(content) > MAX_BYTES:
        raise UsageError(f"{name} is larger than {MAX_BYTES // 1024} kB, the limit for settings")
    reader = _YamlReader(name, numbered)
    try:
        root = yaml.compose(content, yaml.BaseLoader)
    except RecursionError:
        raise UsageError(f"{name} is nested more than {MAX_DEPTH} deep") from None
    except yaml.MarkedYAMLError as error:
        cause = ", ".join(part for part in (error.context, error.problem) if part)
        if "'\\t'" in cause:
            cause = "it needs spaces, not tabs"
        elif "\N{NO-BREAK SPACE}".encode() in (content if isinstance(content, bytes) else b""):
            cause += "; the file holds a no-break space, which YAML does not take for a space"
        raise UsageError(f"{reader.where(error.problem_mark)}: not valid YAML: {cause}") from error
    except yaml.reader.ReaderError as error:
        before = content[: error.position]
        line = 1 + (before.count(b"\n") if isinstance(before, bytes) else before.count("\n"))
        raise UsageError(f"{name}, line {line}: not UTF-8 text ({error.reason})") from error
    return Node(None, name) if root is None else reader.convert(root, reader.where(root.start_mark), 0)


def wrap(value: object, where: str) -> Node:
    """Python's own values in the form that `parse` returns."""
    if isinstance(value, Mapping):
        return Node({fold(str(key)): wrap(item, where) for key, item in value.items()}, where)
    if isinstance(value, list | tuple):
        return Node([wrap(item, where) for item in value], where)
    return Node(os.fspath(value) if isinstance(value, os.PathLike) else value, where)


def fold(key: str) -> str:
    """`Learning-Rate` means `learning_rate`."""
    return key.strip().lower().replace("-", "_").replace(" ", "_")


@dataclass
class _YamlReader:
    name: str
    numbered: bool
    values: int = 0  # so far

    def where(self, mark: Any) -> str:
        return f"{self.name}, line {mark.line + 1}" if self.numbered and mark else self.name

    def convert(self, node: yaml.Node, where: str, depth: int) -> Node:
        self.values += 1
        if self.values > MAX_VALUES or depth > MAX_DEPTH:
            raise UsageError(f"{where}: over {MAX_VALUES:,} values or {MAX_DEPTH} levels; check its aliases")
        if node.tag not in (f"tag:yaml.org,2002:{kind}" for kind in ("str", "seq", "map")):
            raise UsageError(f"{where}: YAML tags are not supported ({node.tag})")
        if isinstance(node, yaml.ScalarNode):
            text = node.value if node.style else node.value.strip()
            return Node(None if not node.style and text.lower() in NULLS else text, where)
        if isinstance(node, yaml.SequenceNode):
            items = [self.convert(item, self.where(item.start_mark), depth + 1) for item in node.value]
            return Node(items, where)
        entries: dict[str, Node] = {}
        for key, item in node.value:
            place = self.where(key.start_mark)
            if not isinstance(key, yaml.ScalarNode):
                raise UsageError(f"{place}: a key must be a name")
            name = fold(key.value)
            if name in entries:
                raise UsageError(f"{place}: `{name}` is repeated; it was first set at {entries[name].where}")
            entries[name] = self.convert(item, place, depth + 1)
        return Node(entries, where)
