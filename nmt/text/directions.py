"""The directions that one model translates in. Each target language has a tag, and notes of its own."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from nmt.errors import UsageError
from nmt.text.languages import closeness

RELATED = "<related"  # how the tag of a corpus in a related language begins


class Direction(NamedTuple):
    source: str
    target: str
    tag: str | None = None

    @property
    def langs(self) -> tuple[str, str]:
        return self.source, self.target

    def __str__(self) -> str:
        return f"{self.source} to {self.target}"


def tag_for(language: str) -> str:
    return "<2" + re.sub(r"[^\w@-]+", "_", language) + ">"


def is_related(tag: str | None) -> bool:
    return bool(tag and tag.startswith(RELATED))


def prefix_of(directions: Sequence[Direction], tag: str | None) -> str:
    """Of the names of the notes that serve text with this tag. The first direction's have none."""
    is_other = tag in [each.tag for each in directions] and tag != directions[0].tag
    return re.sub(r"\W", "", tag or "untagged") + "." if is_other or is_related(tag) else ""


def by_prefix(directions: Sequence[Direction], langs: tuple[str, str] | None = None) -> dict[str, Direction]:
    """The first of each tag, since several sources share their target's notes. If there are none, `langs`."""
    if langs and not directions:
        return {"": Direction(*langs)}
    found: dict[str, Direction] = {}
    for each in directions:
        found.setdefault(prefix_of(directions, each.tag), each)
    return found


def split_by_direction(
    pairs: Sequence[tuple[str, str]], directions: Sequence[Direction]
) -> dict[str, list[tuple[str, str]]]:
    """By prefix. Each source starts with its tag, but for a blank one, which stays with its neighbour."""
    found: dict[str, list[tuple[str, str]]] = {}
    tags, prefix = {each.tag for each in directions}, ""
    for source, target in pairs:
        if source:
            first = source.partition(" ")[0]
            prefix = prefix_of(directions, first if first in tags else None)
        found.setdefault(prefix, []).append((source, target))
    return found


def towards(directions: Sequence[Direction], language: str) -> Direction:
    """The first into that language. `deu`, `DE` and `German` all mean `de`."""
    best = max(directions, key=lambda each: closeness(language, each.target))
    if not closeness(language, best.target):
        raise UsageError(f"--to {language:.40}: this model translates {listed(directions)}")
    return best


def listed(directions: Sequence[Direction]) -> str:
    return ", ".join(map(str, directions))
