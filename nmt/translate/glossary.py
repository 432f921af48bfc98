"""Finds a glossary's terms in a line."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple, Protocol

import regex

from nmt.errors import UsageError
from nmt.text.languages import language_of
from nmt.text.normalising import LOOK_ALIKES, canonical
from nmt.text.subwords import LINE_BREAKS
from nmt.text.words import TOKEN

MAX_TERM = 500  # characters
LONGEST_ACRONYM = 3  # a term in capitals that is this short matches only capitals: US is not us
_FOLDS = str.maketrans(LOOK_ALIKES | {"ı": "i", "İ": "i", "ـ": ""})
_KOREAN = "이 가 은 는 을 를 의 에 에서 에게 께 께서 한테 로 으로 와 과"
_KOREAN += " 도 만 부터 까지 보다 처럼 마다 조차 이나 나 랑 이랑 란 이란"
# Particles that are written together with the word before them, and with the word after them.
_ENDINGS = re.compile(rf"(?:들)?(?:{'|'.join(_KOREAN.split())}){{0,2}}(?:이다|입니다)?")
_BEGINNINGS = {
    "ar": re.compile("[وف]?(?:[بكل]?(?:ال)?|لل)"),
    "he": re.compile("ו?(?:כש|ש)?[בכלמ]?ה?"),
}


class Entry(NamedTuple):
    source: str
    target: str


class TermMatch(NamedTuple):
    start: int
    end: int
    entry: Entry


class TermFinder(Protocol):
    def find(self, line: str, start: int, end: int) -> Iterator[TermMatch]: ...


def unquoted(cell: str) -> str:
    """A spreadsheet may save a cell in quotes, with its own quotes doubled."""
    quoted = re.fullmatch(r'"(?>[^"]|"")*+"', cell)
    return cell[1:-1].replace('""', '"').strip() if quoted else cell


def problem_with(source: str, target: str) -> str | None:
    if not source.strip() or not target.strip():
        return "a term is empty"
    if max(len(source), len(target)) > MAX_TERM:
        return f"a term is longer than the limit of {MAX_TERM} characters"
    return None


@lru_cache(maxsize=100_000)
def _key(word: str) -> str:
    return unicodedata.normalize("NFC", canonical(word).translate(_FOLDS).casefold())


@dataclass
class _TrieNode:
    entries: list[Entry] = field(default_factory=list)  # the terms that end here
    words: dict[str, "_TrieNode"] = field(default_factory=dict)
    stems: dict[str, "_TrieNode"] = field(default_factory=dict)  # last words that take any ending


class Glossary:
    """Terms match whole words, in any case and Unicode form. The first to start wins, then the longest."""

    def __init__(self, terms: Mapping[str, str], language: str) -> None:
        self._root, self._beginnings = _TrieNode(), _BEGINNINGS.get(language_of(language) or "")
        for source, target in terms.items():
            if problem := problem_with(canonical(source), target):
                raise UsageError(f"glossary entry {source[:50]!r}: {problem}")
            source = canonical(source)
            stem = source[-1] == "*" and source[-2:-1].strip("* ") != ""
            source, node = source.removesuffix("*") if stem else source, self._root
            keys = [_key(word) for word in TOKEN.findall(source)]
            for count, key in enumerate(keys, 1):
                node = (node.stems if stem and count == len(keys) else node.words).setdefault(
                    key, _TrieNode()
                )
            node.entries.append(Entry(source, LINE_BREAKS.sub(" ", target).strip()))

    def find(self, line: str, start: int, end: int) -> Iterator[TermMatch]:
        words, index = list(TOKEN.finditer(line, start, end)), 0
        while index < len(words):
            found = (
                self._longest(line, words, index, skipped) for skipped in self._particles(words[index][0])
            )
            if best := next(filter(None, found), None):
                index, match = best
                yield match
            index += 1

    def _particles(self, word: str) -> list[int]:
        """How many letters at the start of `word` may be none of the term's."""
        sizes = range(1, min(len(word) - 2, 6)) if self._beginnings else ()
        return [0, *(size for size in sizes if self._beginnings and self._beginnings.fullmatch(word[:size]))]

    def _longest(
        self, line: str, words: list[regex.Match[str]], first: int, skipped: int
    ) -> tuple[int, TermMatch] | None:
        """The index of its last word, and the match."""
        node, start, best = self._root, words[first].start() + skipped, None
        for index in range(first, len(words)):
            word, end = words[index][0][skipped if index == first else 0 :], words[index].end()
            key = _key(word)
            ends = [
                (node.stems.get(key[:size]), end) for size in range(min(len(key), MAX_TERM) + 1) if node.stems
            ]
            if "가" <= key[-1:] <= "힣":
                for size in range(max(len(word) - 20, 1), len(word)):
                    if _ENDINGS.fullmatch(_key(word[size:])):
                        ends.append((node.words.get(_key(word[:size])), end - len(word) + size))
            for last, stop in [*ends, (node.words.get(key), end)]:  # the best comes last
                if last and (entry := _choose(last.entries, line[start:stop])):
                    best = index, TermMatch(start, stop, entry)
            if key not in node.words:
                break
            node = node.words[key]
        return best


def _choose(entries: list[Entry], written: str) -> Entry | None:
    """The entry in the same case, else the first."""
    written = canonical(written) if entries else written
    suitable = [
        entry
        for entry in entries
        if written.isupper() or not (entry.source.isupper() and 1 < len(entry.source) <= LONGEST_ACRONYM)
    ]
    return min(suitable, key=lambda entry: not written.startswith(entry.source), default=None)
