"""What the model reads of a sentence: stand-ins for some of what was lifted, and nothing for the rest.

A number is first shown as it is, since grammar may depend on its value. If it does not come through, later
attempts show numbers that even a small model copies.
"""

import re
from collections.abc import Iterator, Sequence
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


class Slot(NamedTuple):
    """Where a lifted item is in what the model reads. A hidden one is at the space that it left, if any."""

    item: Lifted
    start: int
    end: int
    shown: str = ""
    gap: str = ""  # the run of spaces and hidden items that it is in
    place: int = 0  # its own in that run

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
    own = (sentence.usual + " ".join(item.shown for item in sentence.lifted)).lower()
    shown_first = any(item.shown and item.kind != Kind.TERM for item in sentence.lifted)
    turn = max(attempt - shown_first, 0)
    numbers, names = (_unused(choices, turn, own) for choices in (NUMBERS, NAMES))
    parts = _PLACE_OR_GAP.split(sentence.usual)
    for index, part in enumerate(parts):
        origins.append((len(text), at))
        at += len(part)
        if part == SHOWN:
            item = next(items)
            shown = _stand_in(item, attempt, profile, numbers, names)
            if item.kind == Kind.TERM and not text and profile.source.capitalised:
                shown = caser.upper(shown[0]) + shown[1:]
            touches = text[-1:].isdecimal() or any(
                slot.shown and slot.end == len(text) for slot in slots[-1:]
            )
            text, part = text + " " * touches, shown
            slots.append(Slot(item, len(text), len(text) + len(shown), shown))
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
    space = " " * bool(parted and at and following and not joins)
    return space, [Slot(item, at, at + len(space), "", gap, place) for place, item in hidden.items()]


def _unused(choices: Sequence[str], turn: int, sentence: str) -> Iterator[str]:
    free = [choice for choice in choices if choice.lower() not in sentence] or list(choices)
    skipped = 3 * turn % len(free)
    return cycle(free[skipped:] + free[:skipped])


def _stand_in(
    item: Lifted, attempt: int, profile: TextProfile, numbers: Iterator[str], names: Iterator[str]
) -> str:
    if item.kind == Kind.TERM or (item.shown and attempt == 0):
        return item.shown
    characters = profile.source.characters
    if item.kind == Kind.NUMBER and "1" not in characters:
        return with_zero(next(numbers), zero_of(next(filter(str.isdecimal, item.text))))
    sides = (profile.source, profile.target)
    copies_names = profile.copies_names and all(side.capitalised and "a" in side.characters for side in sides)
    counts = item.kind == Kind.NUMBER or NUMERIC.search(item.text) or item.text.isdecimal()
    if counts or not copies_names or attempt == ATTEMPTS - 1:
        return next(numbers)
    return next(names)
