"""Finds what a translation must contain: glossary terms, and spans to copy as they are."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from nmt.errors import UsageError
from nmt.text.lines import read_lines
from nmt.text.patterns import ADDRESS
from nmt.text.words import UNIT
from nmt.translate.glossary import problem_with, unquoted

PROTECTED = re.compile(
    rf"""
      {ADDRESS}
    | \{{\{{[^{{}}]{{1,100}}\}}\}}                          # {{{{ name }}}}
    | \$?\{{[^{{}}\s]{{0,100}}\}}                           # {{name}}, {{0:.2f}}, ${{name}}
    | (?<!\d)%(?:\(\w+\)|\d+\$)?[-+\#]?\d*+(?:\.\d+)?l{{0,2}}[sdifuxg@](?![a-z])  # %s, %1$d, %(name)s
    """,
    re.VERBOSE | re.IGNORECASE,
)

STAND_INS = "BCDFGH"  # letters that are words in few languages

Key = tuple[str, ...]


class Span(NamedTuple):
    """`line[start:end]` must come out as `target`."""

    start: int
    end: int
    target: str
    shown: str  # what the model reads in its place


def read_raw_glossary(path: str | Path, encoding: str = "utf-8") -> dict[str, str]:
    """Source term, tab, target term. Blank rows, empty columns and `#` lines are skipped."""
    glossary: dict[str, str] = {}
    first_seen: dict[Key, tuple[int, str]] = {}
    columns: list[int] = []
    for number, line in enumerate(read_lines(path, encoding), 1):
        cells = [unquoted(cell.strip()) for cell in line.split("\t")]
        if not any(cells) or (line.startswith("#") and not any(cells[1:])):
            continue
        filled = [column for column, cell in enumerate(cells) if cell]
        columns = columns or filled
        if len(filled) != 2 or filled != columns:
            raise UsageError(
                f"{path}, line {number}: expected a source term, a tab and a target term, and nothing else; "
                "a title or comment must start with #"
            )
        source, target = (cells[column] for column in columns)
        problem = problem_with(source, target)
        if problem:
            raise UsageError(f"{path}, line {number}: {problem}")
        earlier, earlier_target = first_seen.setdefault(_key(source), (number, target))
        if earlier_target != target:
            raise UsageError(f"{path}, line {number}: {source!r} has another translation on line {earlier}")
        glossary[source] = target
    if not glossary:
        raise UsageError(f"{path} has no terms")
    return glossary


def _key(text: str) -> Key:
    return tuple(unicodedata.normalize("NFC", unit) for unit in UNIT.findall(text))


class RawGlossary:
    """A term matches as whole words, as written or with a capital first letter. The longest match wins."""

    def __init__(self, terms: Mapping[str, str]) -> None:
        self.terms = dict(terms)
        for source, target in terms.items():
            problem = problem_with(source, target)
            if problem:
                raise UsageError(f"glossary entry {source[:50]!r}: {problem}")
        capitalised = {_key(source[0].upper() + source[1:]): target for source, target in terms.items()}
        self._targets = capitalised | {_key(source): target for source, target in terms.items()}
        self._longest: dict[str, int] = {}  # units in the longest term that starts with this one
        for key in self._targets:
            self._longest[key[0]] = max(len(key), self._longest.get(key[0], 0))

    def find(self, line: str, start: int, end: int) -> Iterator[Span]:
        units = list(UNIT.finditer(line, start, end))
        words = _key(line[start:end])
        index = 0
        while index < len(words):
            for stop in range(min(index + self._longest.get(words[index], 0), len(words)), index, -1):
                if target := self._targets.get(words[index:stop]):
                    first, last = units[index].start(), units[stop - 1].end()
                    yield Span(first, last, target.strip(), line[first:last])
                    index = stop - 1
                    break
            index += 1


def find_spans(line: str, start: int, glossary: RawGlossary | None, protect: bool) -> list[Span]:
    """The spans of `line[start:]`, in order. No term is looked for inside a protected span."""
    spans: list[Span] = []
    for match in PROTECTED.finditer(line, start) if protect else ():
        spans += glossary.find(line, start, match.start()) if glossary else ()
        spans.append(Span(match.start(), match.end(), match[0], _stand_in(match[0], len(spans))))
        start = match.end()
    spans += glossary.find(line, start, len(line)) if glossary else ()
    return spans


def _stand_in(protected: str, number: int) -> str:
    """A model makes a clause of nonsense from a URL, and one word from a letter. Words keep their number."""
    return " ".join(STAND_INS[number % len(STAND_INS)] for _ in protected.split())
