"""What the model reads of a sentence: its text, its literals or stand-ins, and the frames that it knows.

A number is first shown as it is, since grammar may depend on its value. If it does not come through, later
attempts show numbers that even a small model copies, and no frames.
"""

import re
from collections.abc import Callable, Container, Iterator, Sequence
from itertools import cycle, islice
from typing import NamedTuple

import regex

from nmt.spans.kinds import Kind, Span
from nmt.spans.patterns import NUMERIC, STAND_INS, UNIT_WORD
from nmt.text.numbers import digits_of, with_zero, zero_of
from nmt.text.profile import TextProfile
from nmt.text.words import HIDDEN, SHOWN, UNSPACED_CHARACTER
from nmt.translate.preprocess.segmentation import Preparer, SourceSentence

ATTEMPTS = 3
NUMBERS = ("13", "23", "10", "4", "5", "6", "3", "8", "11", "12", "30", "14", "15", "16", "18", "19")
NAMES = ("Tomo", "Karim", "Lena", "Bodo", "Milan", "Nora", "Pavel", "Rita", "Dino", "Selma", "Hugo", "Vera")
_PLACE_OR_GAP = re.compile(f"({SHOWN}|\\s?{HIDDEN}[\\s{HIDDEN}]*)")
_WORD = regex.compile(rf"[\w{SHOWN}]")
_UNIT_WORD = regex.compile(rf"(?<=^[\d.,\s]+)\s{UNIT_WORD}$", regex.VERBOSE)

Bounds = tuple[int, int]  # a start and an end


class Slot(NamedTuple):
    """Where a span is in what the model reads. One that is no literal is at what is left of its gap."""

    span: Span
    start: int
    end: int
    shown: str = ""
    gap: str = ""  # the run of spaces and hidden spans that it is in
    place: int = 0  # its own in that run

    @property
    def bounds(self) -> Bounds:
        return self.start, self.end

    @property
    def is_stand_in(self) -> bool:
        return self.shown != self.span.shown


class Reading(NamedTuple):
    text: str
    slots: Sequence[Slot] = ()
    origins: Sequence[tuple[int, int]] = ((0, 0),)  # where each stretch starts, here and in the sentence
    leaves_frames: bool = False  # to the model, as a raw line does


def read(sentence: SourceSentence, attempt: int, preparer: Preparer, lost: Container[str] = ()) -> Reading:
    """A number word stays as it is unless an earlier attempt has `lost` it."""
    usual, spans = sentence.with_number_words or (sentence.usual, sentence.spans)
    if not spans:
        return Reading(usual + sentence.stop, leaves_frames=preparer.leaves_frames)
    profile, slots = preparer.whole_profile, list[Slot]()
    text, origins, at = "", [], 0
    waiting = iter(_with_known_frames(usual, spans, preparer) if attempt == 0 else spans)
    stand_in, parts = _stand_ins(usual, spans, attempt, profile), _PLACE_OR_GAP.split(usual)
    for index, part in enumerate(parts):
        origins.append((len(text), at))
        at += len(part)
        if part == SHOWN:
            span = next(waiting)
            stays = _is_spelled(span) and span.text not in lost
            part, at = (
                span.shown if stays else stand_in(span),
                at + (len(span.text) - 1 if _is_spelled(span) else 0),
            )
            if span.kind == Kind.TERM and not text and profile.source.capitalised:
                part = preparer.caser.upper(part[0]) + part[1:]
            if text[-1:].isdecimal() or (slots and not slots[-1].gap and slots[-1].end == len(text)):
                text += " "  # or it would run on from what is before it
            slots.append(Slot(span, len(text), len(text) + len(part), part))
        elif index % 2:
            following = parts[index + 1][:1] or "".join(parts[index + 2 : index + 3])
            part, hidden = _closed(part, waiting, len(text), following)
            slots += hidden
        text += part
    return Reading(text + sentence.stop, slots, origins, preparer.leaves_frames)


def _is_spelled(span: Span) -> bool:
    return span.kind == Kind.NUMBER and span.text[0].isalpha() and not digits_of(span.text)


def _with_known_frames(text: str, spans: Sequence[Span], preparer: Preparer) -> Iterator[Span]:
    """A frame around the whole sentence is never shown, since its place is sure."""
    words = [word.start() for word in _WORD.finditer(text)] if any(span.frame for span in spans) else []
    places = [at for at, each in enumerate(text) if each in (SHOWN, HIDDEN)] if words else []
    inner = {span.name or at for at, span in zip(places, spans, strict=False) if words[0] < at < words[-1]}
    for index, span in enumerate(spans):
        is_known = bool(span.frame) and span.frame in (preparer.profile.inner_marks or "")
        is_shown = is_known and bool(words) and (span.name or places[index]) in inner
        yield span._replace(shown=preparer.frame_as_trained(span)) if is_shown else span


def _closed(gap: str, spans: Iterator[Span], at: int, following: str) -> tuple[str, list[Slot]]:
    """What is left of a run of spaces and hidden spans, and their slots."""
    hidden = {place.start(): next(spans) for place in re.finditer(HIDDEN, gap)}
    if any(span.shown for span in hidden.values()):
        left = re.sub(
            " +", " ", "".join(hidden[i].shown if i in hidden else each for i, each in enumerate(gap))
        )
        left = left if at else left.lstrip()
        left = left if following else left.rstrip()
    else:
        parted = len(gap) > len(hidden) or any(span.kind == Kind.SPACER for span in hidden.values())
        joins = (following in ".,;:!?" and gap[-1] == HIDDEN) or UNSPACED_CHARACTER.match(following)
        left = " " if parted and at and following and not joins else ""
    return left, [Slot(span, at, at + len(left), span.shown, gap, place) for place, span in hidden.items()]


def _unused(choices: Sequence[str], turn: int, sentence: str) -> Iterator[str]:
    free = [choice for choice in choices if choice.lower() not in sentence] or list(choices)
    return islice(cycle(free), 3 * turn, None)


def _stand_ins(text: str, spans: Sequence[Span], attempt: int, profile: TextProfile) -> Callable[[Span], str]:
    """What the model reads for each literal in turn. Each attempt takes other numbers and names."""
    own = " ".join([text, *(span.shown + span.target * _is_spelled(span) for span in spans)]).lower()
    learned = iter(STAND_INS[: profile.stand_ins] if attempt == 0 else "")
    shown_first = any(span.shown and span.kind != Kind.TERM for span in spans)
    numbers, names = (_unused(choices, max(attempt - shown_first, 0), own) for choices in (NUMBERS, NAMES))
    is_latin = all(side.capitalised and "a" in side.characters for side in (profile.source, profile.target))
    is_last = attempt == ATTEMPTS - 1

    def stand_in(span: Span) -> str:
        if span.kind == Kind.TERM or (span.shown and attempt == 0):
            return span.shown
        if span.kind == Kind.NUMBER:
            zero = (
                "0"
                if "1" in profile.source.characters
                else zero_of(next(filter(str.isdecimal, span.text + span.target)))
            )
            unit = (
                None if is_last else _UNIT_WORD.search(span.shown)
            )  # the target may have its own word for it
            return with_zero(next(numbers), zero) + (unit[0] if unit else "")
        if span.kind == Kind.PLACEHOLDER and (symbol := next(learned, None)):
            return symbol
        counts = NUMERIC.search(span.text) or span.text.isdecimal()
        return next(names if profile.copies_names and is_latin and not is_last and not counts else numbers)

    return stand_in
