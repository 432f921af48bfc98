"""Text with markup inside it, as one line with tags for the translator, and back from its answer.

The translator never sees a document's own markup, and only the tags that it was given become markup again.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import groupby
from typing import NamedTuple

import regex

from nmt.text.words import LETTER, SPACED_LETTER

LONGEST_SYMBOL = 2  # letters, as in km²
LONGEST_SCRIPT = 4  # characters; more of raised or lowered text is words


class Role(Enum):
    OPEN = auto()
    CLOSE = auto()
    WORD = auto()  # it stands for a word, as code in a sentence does
    MARK = auto()  # it stands for none, as a picture does
    SCRIPT = auto()  # raised or lowered: a note's mark, or part of a formula
    LINE_BREAK = auto()  # a sentence may go on after it
    BOUNDARY = auto()  # none does


class Wording(NamedTuple):
    text: str  # as a reader sees it
    start: int = -1  # where its format has it; -1 for new text
    end: int = -1


@dataclass(eq=False, slots=True)
class Code:
    """Markup, or text that must stay as it is."""

    role: Role
    start: int
    end: int
    opener: "Code | None" = None  # of one that closes
    is_link: bool = False


Piece = Wording | Code


@dataclass(eq=False, slots=True)
class _Tag:
    role: Role
    pieces: list[Piece]
    partner: "_Tag | None" = None
    may_empty: bool = False  # it closes mere punctuation, which a translation need not have

    @property
    def opener(self) -> Code | None:
        return first.opener if isinstance(first := self.pieces[0], Code) else None


# In the shapes that `--protect` knows as a pair, a word, a silent element and a space.
_SHAPES = {
    Role.OPEN: "<g{}>",
    Role.CLOSE: "</g{}>",
    Role.WORD: "<x{}/>",
    Role.MARK: '<img i="{}"/>',
    Role.LINE_BREAK: '<br i="{}"/>',
}
_TAG = re.compile(r'(</?g\d+>|<x\d+/>|<(?:img|br) i="\d+"/>)', re.IGNORECASE)
_IN_TEXT = re.compile(
    rf"({_TAG.pattern[1:-1]}|[¹²³\u2070-\u208e]+|(?<=[.!?])(?:\[\d{{1,3}}\])+)", re.IGNORECASE
)
_SPACES = re.compile(r"[ \t-\r\x1c-\x1f\x85\u2028\u2029]+")
_NOT_TEXT = re.compile("[\0-\x08\x0e-\x1b\x7f\ud800-\udfff\ufffe\uffff]")
_LAST_WORD = regex.compile(rf"(?r){SPACED_LETTER}*\Z")
_ENDS_WORD = regex.compile(r"\p{Cased}[.,;:!?]?\Z")
_NOTE_MARK = re.compile(r"\[?(?:\d{1,3}|[*†]+)\]?")
_FIRST_WORD = regex.compile(rf"{SPACED_LETTER}*")


class TaggedLine:
    """The pieces hold no boundary. A pair may have one of its ends outside them."""

    def __init__(self, pieces: Sequence[Piece]) -> None:
        self._items = _paired(_words_merged(_with_formulas(list(_items(pieces)))))
        numbers: dict[_Tag, int] = {}
        self._names: dict[_Tag, str] = {}
        for tag in (item for item in self._items if isinstance(item, _Tag)):
            first = tag.partner if tag.role == Role.CLOSE and tag.partner else tag
            self._names[tag] = _SHAPES[tag.role].format(numbers.setdefault(first, len(numbers) + 1))
        self.line = _plain(
            "".join(item if isinstance(item, str) else self._names[item] for item in self._items)
        )

    def read(self, answer: str) -> list[Piece] | None:
        """None unless each tag is there, inside the same pairs as it was, and no pair has lost its text."""
        waiting = {name: tag for tag, name in self._names.items()}
        items = [waiting.pop(part.lower(), part) for part in _TAG.split(_plain(answer)) if part]
        if waiting or not items or _structure(items) != _structure(self._items):
            return None
        return _pieces(items)

    def stretches(self) -> list[str]:
        """The texts between the tags, for when the whole cannot be read back."""
        return [_plain(item) for item in self._items if isinstance(item, str) and LETTER.search(item)]

    def read_stretches(self, answers: Mapping[str, str]) -> list[Piece]:
        def replaced(text: str) -> str:
            return text.replace(text.strip(), _plain(answers[_plain(text)]) or text.strip(), 1)

        return _pieces([replaced(i) if isinstance(i, str) and LETTER.search(i) else i for i in self._items])


def plain_text(pieces: Iterable[Piece]) -> str:
    return "".join(piece.text for piece in pieces if isinstance(piece, Wording))


def is_script(raised_or_lowered: str) -> bool:
    return len(raised_or_lowered.strip()) <= LONGEST_SCRIPT or not LETTER.search(raised_or_lowered)


def _plain(text: str) -> str:
    return _SPACES.sub(" ", _NOT_TEXT.sub("", text)).strip()


def _items(pieces: Sequence[Piece]) -> Iterator[str | _Tag]:
    for is_text, group in groupby(pieces, lambda piece: isinstance(piece, Wording)):
        if not is_text:
            yield from (_Tag(code.role, [code]) for code in group if isinstance(code, Code))
            continue
        text = plain_text(group)
        for at, part in enumerate(_IN_TEXT.split(text)):
            if at % 2:  # what looks like a tag of ours travels as a word
                yield _Tag(Role.WORD if part[0] == "<" else Role.SCRIPT, [Wording(part)])
            elif part:
                yield part


def _with_formulas(items: list[str | _Tag]) -> list[str | _Tag]:
    """H₂O, CO₂ and m² are kept whole. After any other word, a raised or lowered thing is a note's mark."""
    for at, tag in enumerate(items):
        if isinstance(tag, str) or tag.role != Role.SCRIPT:
            continue
        left, right = (items[near] if 0 <= near < len(items) else "" for near in (at - 1, at + 1))
        left, right = (each if isinstance(each, str) else "" for each in (left, right))
        before, after = _LAST_WORD.findall(left)[0], _FIRST_WORD.findall(right)[0]
        tag.role = Role.MARK
        if before and (after or len(before) <= LONGEST_SYMBOL or not before[1:].islower()):
            tag.role, tag.pieces = Role.WORD, [Wording(before), *tag.pieces, Wording(after)]
            items[at - 1] = left.removesuffix(before)
            if after:
                items[at + 1] = right.removeprefix(after)
    return items


def _words_merged(items: list[str | _Tag]) -> list[str | _Tag]:
    """Tags for words that have nothing between them are one."""
    merged: list[str | _Tag] = []
    for item in filter(None, items):
        last = merged[-1] if merged else ""
        if isinstance(item, _Tag) and isinstance(last, _Tag) and last.role == Role.WORD == item.role:
            last.pieces += item.pieces
        else:
            merged.append(item)
    return merged


def _paired(items: list[str | _Tag]) -> list[str | _Tag]:
    """With few tags: a pair around nothing is one mark, and a pair around a pair is one pair.

    Of two pairs that overlap, the second has two lone ends.
    """
    done: list[str | _Tag] = []
    opened: dict[Piece | None, tuple[int, _Tag]] = {}
    last_solid = -1
    for item in items:
        if isinstance(item, _Tag) and item.opener in opened:
            is_innermost = item.opener is next(reversed(opened))
            at, opener = opened[item.opener]
            while item.opener in opened:
                opened.popitem()
            if is_innermost and (last_solid < at or _is_note_mark(done[at - 1 : at + 3])):
                done[at:], last_solid = [_as_mark([*done[at:], item])], min(last_solid, at - 1)
                continue
            _pair_up(opener, item, done, at + 1)
        if isinstance(item, _Tag) and item.role == Role.OPEN:
            opened[item.pieces[0]] = len(done), item
        elif _is_solid(item) or (isinstance(item, _Tag) and item.role == Role.CLOSE):
            last_solid = len(done)
        done.append(item)
    return done


def _pair_up(opener: _Tag, closer: _Tag, items: list[str | _Tag], first: int) -> None:
    """They hold the items from `first` on. If those are one pair, its tags are taken out and join theirs."""
    if isinstance(last := items[-1], _Tag) and last.partner and last.partner is items[first]:
        opener.pieces, closer.pieces = opener.pieces + last.partner.pieces, last.pieces + closer.pieces
        del items[-1], items[first]
    opener.partner, closer.partner = closer, opener
    if len(items) == first + 1 and isinstance(inside := items[-1], str) and not inside.strip(" .,;:!?"):
        closer.may_empty = not any(isinstance(each, Code) and each.is_link for each in opener.pieces)


def _is_note_mark(items: list[str | _Tag]) -> bool:
    """Text, a tag that opens, and a number that would be read as the end of that text's last word."""
    if len(items) != 3 or not isinstance(items[0], str) or not isinstance(items[2], str):
        return False
    return _ENDS_WORD.search(items[0][-3:]) is not None and _NOTE_MARK.fullmatch(items[2]) is not None


def _as_mark(items: list[str | _Tag]) -> _Tag:
    is_space = any(
        item.isspace() if isinstance(item, str) else item.role == Role.LINE_BREAK for item in items
    )
    pieces = [
        piece for item in items for piece in ([Wording(item)] if isinstance(item, str) else item.pieces)
    ]
    return _Tag(Role.LINE_BREAK if is_space else Role.MARK, pieces)


def _is_solid(item: str | _Tag) -> bool:
    return not item.isspace() if isinstance(item, str) else item.role == Role.WORD


def _structure(items: Sequence[str | _Tag]) -> dict[_Tag, object]:
    """For each tag, the pair around it, how many lone ends are before it, and whether it closes some text."""
    places: dict[_Tag, object] = {}
    around: list[tuple[_Tag | None, int]] = [(None, 0)]
    lone = solid = 0
    for item in items:
        solid += _is_solid(item)
        if isinstance(item, str):
            continue
        closes = item.role == Role.CLOSE and item.partner is not None
        places[item] = around[-1][0], lone, closes and (item.may_empty or solid > around[-1][1])
        if item.role in (Role.OPEN, Role.CLOSE) and not item.partner:
            lone += 1
        elif item.role == Role.OPEN:
            around.append((item, solid))
        elif closes and len(around) > 1:
            around.pop()
    return places


def _pieces(items: Sequence[str | _Tag]) -> list[Piece]:
    """A space just inside a pair goes outside it, where Markdown needs it and an underline does not show."""
    pieces: list[Piece] = []
    opening: list[Piece] = []
    space = False
    for item in items:
        if isinstance(item, str):
            if text := item.strip(" "):
                pieces += [Wording(" " if space or item[0] == " " else ""), *opening, Wording(text)]
                opening = []
            space = not text or item[-1] == " "
        elif item.role == Role.OPEN and item.partner:
            opening += item.pieces
        elif item.role == Role.CLOSE and item.partner and not opening:
            pieces += item.pieces
        else:
            pieces += [Wording(" " if space else ""), *opening, *item.pieces]
            opening, space = [], False
    return list(_new_text_joined(pieces + opening))


def _new_text_joined(pieces: list[Piece]) -> Iterator[Piece]:
    for is_new, group in groupby(pieces, lambda piece: isinstance(piece, Wording) and piece.start < 0):
        if not is_new:
            yield from group
        elif text := plain_text(group):
            yield Wording(text)
