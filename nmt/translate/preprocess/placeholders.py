"""Lifts out of a line what must not be translated, and leaves one character in the place of each."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

import regex

from nmt.errors import UsageError
from nmt.text import patterns
from nmt.text.normalising import Normaliser
from nmt.text.profile import TextProfile
from nmt.text.sentences import TERMINALS
from nmt.text.subwords import Subwords
from nmt.text.words import HIDDEN, LETTER, SHOWN, TOKEN
from nmt.translate.glossary import Glossary
from nmt.translate.options import TranslateOptions

FAMILIAR_PIECES = 2  # for each word of a term
FAMILIAR_DIGITS = 2  # of a whole number, for a model that has seen few
PLACE = regex.compile(f"[{SHOWN}{HIDDEN}]")
_CASED = regex.compile(r"\p{Cased}")


class Kind(Enum):
    # The model is shown these, or a stand-in for them.
    NUMBER = auto()
    NAME = auto()  # such as A4, or a term that the model is to copy
    PLACEHOLDER = auto()  # or an address
    TERM = auto()
    # It never sees these.
    OPEN = auto()
    CLOSE = auto()
    MARK = auto()  # an emoji, a symbol, a tag without a partner
    SPACER = auto()  # a mark that parts words, such as <br>
    BREAK = auto()  # one that parts sentences, such as <p>


SHOWN_KINDS = frozenset({Kind.NUMBER, Kind.NAME, Kind.PLACEHOLDER, Kind.TERM})


class Lifted(NamedTuple):
    kind: Kind
    text: str  # as the line has it
    target: str  # as it must come out
    shown: str = ""  # what the model reads at the first attempt, if not a stand-in
    name: str = ""  # of a tag
    ordered: bool = False  # an unnumbered placeholder: a program fills these in order


class LiftedAt(NamedTuple):
    start: int
    end: int
    item: Lifted


Finder = Callable[[str, int, int], Iterable[LiftedAt]]


class Lifter:
    def __init__(
        self,
        subwords: Subwords,
        normalise: Normaliser,
        profile: TextProfile,
        glossary: Glossary | None,
        options: TranslateOptions,
    ) -> None:
        self._subwords, self._normalise, self._profile = subwords, normalise, profile
        self._glossary = glossary
        self._symbols = frozenset(profile.of_words.symbols if profile.of_words else ())
        own = list(map(compile_pattern, options.protect_pattern))
        protect = options.protect or bool(own)
        self.protected = [*own, patterns.PROTECTED] if protect else []
        self.finders = list(self._finders(own, protect, options.raw))
        self._dull = frozenset() if glossary or own else dull_characters(normalise.plain)
        if protect:
            self._dull -= {":"}  # as in :name; every other placeholder has a character that is not dull

    def _finders(self, own: list[regex.Pattern[str]], protect: bool, raw: bool) -> Iterator[Finder]:
        """Each looks only in what those before it have left."""
        # A model of words reads digits and signs like any character, so only what is asked for is lifted.
        only_asked = raw or self._profile.of_words is not None
        yield from (_finder(pattern, _own) for pattern in own)
        if protect:
            yield self._protected_or_address
        elif not only_asked:
            yield _finder(patterns.ADDRESSES, _own)
        if self._glossary:
            yield self._terms
        if not only_asked:
            yield _finder(patterns.ALWAYS, self._always)
        elif protect or self._glossary or not raw:  # a line's own would be taken for an item's
            yield _finder(PLACE, lambda match: Lifted(Kind.MARK, match[0], match[0]))

    def __call__(self, line: str) -> tuple[str, list[Lifted]]:
        """`line` has no white space at its ends."""
        if self._dull.issuperset(line) and line[:1] != "-" and "ww." not in line and "WW." not in line:
            return line, []
        parts, lifted, read = [], [], 0
        for start, end, item in self._find(line, 0, len(line), self.finders):
            parts += [line[read:start], SHOWN if item.kind in SHOWN_KINDS else HIDDEN]
            lifted.append(item)
            read = end
        return "".join([*parts, line[read:]]), lifted

    def _find(self, line: str, start: int, end: int, finders: Sequence[Finder]) -> Iterator[LiftedAt]:
        if start == end or not finders:
            return
        for found in finders[0](line, start, end):
            yield from self._find(line, start, found.start, finders[1:])
            yield found
            start = found.end
        yield from self._find(line, start, end, finders[1:])

    def _protected_or_address(self, line: str, start: int, end: int) -> Iterator[LiftedAt]:
        """A tag may hold an address, and an address a placeholder or what looks like one."""
        branches = any(match["branch"] for match in patterns.PROTECTED.finditer(line, start, end))
        for match in patterns.protected_or_address(branches).finditer(line, start, end):
            if self._symbols and self._symbols.issuperset(match[0].split()):
                continue  # a tag such as <pl>, or symbols such as X-SAMPA's braces
            yield LiftedAt(*match.span(), _own(match) if match["address"] else _protected(match))

    def _terms(self, line: str, start: int, end: int) -> Iterator[LiftedAt]:
        for first, last, (source, target) in self._glossary.find(line, start, end) if self._glossary else ():
            text = line[first:last]
            shown = self._normalise(text)
            if (shown.isupper() and not source.isupper()) or (shown.islower() and not source.islower()):
                ending = shown[len(source.upper() if shown.isupper() else source) :]
                shown = self._normalise(source) + ending.lower()
            # A model would also copy or garble a term that it does not know, so that gets a stand-in.
            pieces = len(self._subwords.encode_text([shown])[0])
            words = sum(map(str.isalnum, TOKEN.findall(shown)))
            if source == target or not LETTER.search(source):
                kind = Kind.NAME
            elif pieces > FAMILIAR_PIECES * len(shown.split()) and pieces > words + 1:
                kind, shown = Kind.NAME, ""
            else:
                kind = Kind.TERM
            yield LiftedAt(first, last, Lifted(kind, text, target, shown))

    def _always(self, match: regex.Match[str]) -> Lifted | None:
        text, kind = match[0], match.lastgroup
        if kind == "symbol" and (text in TERMINALS or self._normalise.seen.issuperset(self._normalise(text))):
            return None
        if kind in ("symbol", "mark"):
            return Lifted(Kind.MARK, text, text)
        if not self._profile.keeps_numbers:
            return None
        if kind == "formula":
            return Lifted(Kind.NAME, text, text, text if self._normalise.seen.issuperset(text) else "")
        if not self._profile.copies_long_numbers and text.isdecimal() and len(text) > FAMILIAR_DIGITS:
            return Lifted(Kind.NUMBER, text, text)  # trying it as it is would nearly always be in vain
        return Lifted(Kind.NAME if kind == "name" else Kind.NUMBER, text, text, " ".join(text.split()))


def _finder(pattern: regex.Pattern[str], read: Callable[[regex.Match[str]], Lifted | None]) -> Finder:
    def find(line: str, start: int, end: int) -> Iterator[LiftedAt]:
        for match in pattern.finditer(line, start, end):
            if match[0] and (item := read(match)):
                yield LiftedAt(*match.span(), item)

    return find


@lru_cache(maxsize=8)
def dull_characters(plain: frozenset[str]) -> frozenset[str]:
    """Those that cannot be part of anything that is always lifted."""
    return frozenset(each for each in plain if LETTER.match(each) or each in f" .,;:'\"-()，、{TERMINALS}")


def compile_pattern(pattern: str) -> regex.Pattern[str]:
    try:
        return regex.compile(pattern)
    except regex.error as error:
        raise UsageError(f"--protect-pattern {pattern!r} is no regular expression: {error}") from None


def _own(match: regex.Match[str], ordered: bool = False) -> Lifted:
    """One that is part of a word, such as a plural's ending, cannot have a word as its stand-in."""
    neighbours = (
        match.string[max(match.start() - 1, 0) : match.start()] + match.string[match.end() : match.end() + 1]
    )
    kind = Kind.MARK if _CASED.search(neighbours) else Kind.PLACEHOLDER
    return Lifted(kind, match[0], match[0], ordered=ordered)


def _protected(match: regex.Match[str]) -> Lifted:
    text, name = match[0], (match["element"] or match["holder"] or "").lower()
    if match["branch"] or name in patterns.BLOCK_ELEMENTS:
        return Lifted(Kind.BREAK, text, text)
    if match["escape"] or name == "br":
        return Lifted(Kind.SPACER, text, text)
    if match["comment"] or match["entity"] or name in patterns.SILENT_ELEMENTS:
        return Lifted(Kind.MARK, text, text)
    if name in ("bpt", "ept"):
        return Lifted(Kind.OPEN if name == "bpt" else Kind.CLOSE, text, text, name="bpt")
    if match["tag"] and not match["empty"]:
        return Lifted(Kind.CLOSE if match["closes"] else Kind.OPEN, text, text, name=name)
    return _own(match, ordered=bool(match["ordered"]))
