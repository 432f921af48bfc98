"""What a line holds beside its text."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

import regex

from nmt.text.words import HIDDEN, SHOWN

PLACE = regex.compile(f"[{SHOWN}{HIDDEN}]")


class Kind(Enum):
    # Literals: the model is shown these, or a stand-in for them.
    NUMBER = auto()  # with its sign, unit or currency
    NAME = auto()  # such as A4, a phone number, or a term that the model is to copy
    PLACEHOLDER = auto()  # or an address, a hashtag, an identifier
    TERM = auto()
    # Markup and frames: they are placed by the alignment.
    OPEN = auto()
    CLOSE = auto()
    EITHER = auto()  # until the line's pairs are known
    MARK = auto()  # an emoji, a bullet, a tag that encloses nothing
    SPACER = auto()  # a mark that parts words, such as <br>
    BREAK = auto()  # one that parts sentences, such as <p>
    KEY = auto()  # the mark of an access key


LITERALS = frozenset({Kind.NUMBER, Kind.NAME, Kind.PLACEHOLDER, Kind.TERM})


class Span(NamedTuple):
    kind: Kind
    text: str  # as the line has it
    target: str  # as it must come out
    shown: str = ""  # what the model reads at the first attempt, if not a stand-in
    name: str = ""  # that the two ends of a pair share; an access key's letter
    ordered: bool = False  # an unnumbered placeholder: a program fills these in order
    frame: str = ""  # the plain form of a quotation mark or an opening bracket
    aside: "Parsed | None" = None  # words in brackets, which are translated apart

    @property
    def is_term(self) -> bool:
        """Whether or not the model is shown a stand-in for it."""
        return self.kind in (Kind.TERM, Kind.NAME) and self.text != self.target


class Found(NamedTuple):
    start: int
    end: int
    span: Span


class Parsed(NamedTuple):
    text: str  # with SHOWN in the place of each literal, and HIDDEN in that of any other span
    spans: list[Span]


def put_back(text: str, texts: Iterator[str]) -> str:
    """One in the place of each span."""
    return PLACE.sub(lambda _: next(texts), text)
