"""What the model reads of a sentence: stand-ins for some of what was lifted, and nothing for the rest.

A number is first shown as it is, since grammar may depend on its value. If it does not come through, later
attempts show numbers that even a small model copies.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle
from typing import NamedTuple

from nmt.text.casing import Caser
from nmt.text.numbers import with_zero, zero_of
from nmt.text.patterns import NUMERIC
from nmt.text.profile import TextProfile
from nmt.text.words import HIDDEN, SHOWN, UNSPACED_CHARACTER
from nmt.translate.preprocess.placeholders import Kind, Lifted
from nmt.translate.preprocess.segmentation import SourceSentence

ATTEMPTS = 3
NUMBERS = ("13", "23", "10", "4", "5", "6", "3", "8", "11", "12", "30", "14", "15", "16", "18", "19")
NAMES = ("Tomo", "Karim", "Lena", "Bodo", "Milan", "Nora", "Pavel", "Rita", "Dino", "Selma", "Hugo", "Vera")
_PLACE_OR_GAP = re.compile(f"({SHOWN}|\\s?{HIDDEN}[\\s{HIDDEN}]*)")

Span = tuple[int, int]  # a start and an end


class Slot(NamedTuple):
    """Where a lifted item is in what the model reads. A hidden one is at the space that it left, if any."""

    item: Lifted
    start: int
    end: int
    shown: str = ""
    gap: str = ""  # the run of spaces and hidden items that it is in
    place: int = 0  # its own in that run

    @property
    def span(self) -> Span:
        return self.start, self.end

    @property
    def is_stand_in(self) -> bool:
        return self.shown != self.item.shown


class Reading(NamedTuple):
    text: str
    slots: Sequence[Slot] = ()
    origins: Sequence[tuple[int, int]] = ((0, 0),)  # where each stretch starts, here and in the sentence


def read(sentence: SourceSentence, attempt: int, profile: TextProfile, caser: Caser) -> Reading:
    if not sentence.lifted:
        return Reading(sentence.usual + sentence.stop)
    slots: list[Slot] = []
    text, origins, at, items = "", [], 0, iter(sentence.lifted)
    stand_in = _stand_ins(sentence, attempt, profile)
    parts = _PLACE_OR_GAP.split(sentence.usual)
    for index, part in enumerate(parts):
        origins.append((len(text), at))
        at += len(part)
        if part == SHOWN:
            item = next(items)
            part = stand_in(item)
            if item.kind == Kind.TERM and not text and profile.source.capitalised:
                part = caser.upper(part[0]) + part[1:]
            if text[-1:].isdecimal() or (slots and slots[-1].shown and slots[-1].end == len(text)):
                text += " "  # or it would run on from what is before it
            slots.append(Slot(item, len(text), len(text) + len(part), part))
        elif index % 2:
            following = parts[index + 1][:1] or "".join(parts[index + 2 : index + 3])
            part, hidden = _closed(part, items, len(text), following)
            slots += hidden
        text += part
    return Reading(text + sentence.stop, slots, origins)


def _closed(gap: str, items: Iterator[Lifted], at: int, following: str) -> tuple[str, list[Slot]]:
    """What is left of a run of spaces and hidden items, a space or nothing, and the items' slots."""
    hidden = {place.start(): next(items) for place in re.finditer(HIDDEN, gap)}
    parted = len(gap) > len(hidden) or any(item.kind == Kind.SPACER for item in hidden.values())
    joins = (following in ".,;:!?" and gap[-1] == HIDDEN) or UNSPACED_CHARACTER.match(following)
    space = " " if parted and at and following and not joins else ""
    return space, [Slot(item, at, at + len(space), "", gap, place) for place, item in hidden.items()]


def _unused(choices: Sequence[str], turn: int, sentence: str) -> Iterator[str]:
    free = [choice for choice in choices if choice.lower() not in sentence] or list(choices)
    skipped = 3 * turn % len(free)
    return cycle(free[skipped:] + free[:skipped])


def _stand_ins(sentence: SourceSentence, attempt: int, profile: TextProfile) -> Callable[[Lifted], str]:
    """What the model reads for each shown item in turn. Each attempt takes other numbers and names."""
    own = (sentence.usual + " ".join(item.shown for item in sentence.lifted)).lower()
    shown_first = any(item.shown and item.kind != Kind.TERM for item in sentence.lifted)
    numbers, names = (_unused(choices, max(attempt - shown_first, 0), own) for choices in (NUMBERS, NAMES))
    is_latin = all(side.capitalised and "a" in side.characters for side in (profile.source, profile.target))
    takes_names = profile.copies_names and is_latin and attempt < ATTEMPTS - 1

    def stand_in(item: Lifted) -> str:
        if item.kind == Kind.TERM or (item.shown and attempt == 0):
            return item.shown
        if item.kind == Kind.NUMBER and "1" not in profile.source.characters:
            return with_zero(next(numbers), zero_of(next(filter(str.isdecimal, item.text))))
        counts = item.kind == Kind.NUMBER or NUMERIC.search(item.text) or item.text.isdecimal()
        return next(names if takes_names and not counts else numbers)

    return stand_in
