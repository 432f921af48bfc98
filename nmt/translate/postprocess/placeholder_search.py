"""Finds what was lifted in the model's output, and what is wrong there."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from nmt.text.numbers import (
    COMPACT_NUMBER,
    NUMBER,
    digits_of,
    english_ordinal,
    gaps_in,
    separators_of,
    with_zero,
)
from nmt.text.profile import TextProfile
from nmt.text.words import UNSPACED_CHARACTER
from nmt.translate.preprocess.placeholders import Kind, Lifted
from nmt.translate.preprocess.substitution import Reading, Slot, Span

_MASK = "\0"
_SWAPPED = str.maketrans(".,", ",.")
_ORDINAL_ENDING = re.compile(r"(?:st|nd|rd|th)\b")
_ENDING = re.compile(r"[a-z]{1,2}\b")
_MAYBE_ORDINAL = re.compile(r"(\d+)(?:st|nd|rd|th|\.)?")


class Edit(NamedTuple):
    """`text` takes the place of the output from `start` to `end`."""

    start: int
    end: int
    text: str
    slot: Slot | None = None

    @property
    def span(self) -> Span:
        return self.start, self.end


class Located(NamedTuple):
    edits: list[Edit]
    missing: list[Slot]
    twins: list[Edit]  # what stands for a slot, but more than once
    strays: list[Edit]  # numbers that the source lacks
    reordered: bool  # unnumbered placeholders

    @property
    def faults(self) -> float:
        return len(self.missing) + len(self.strays) / 2 + self.reordered


def locate(
    output: str, reading: Reading, profile: TextProfile, protected: Sequence[regex.Pattern[str]]
) -> Located:
    edits: list[Edit] = []
    missing: list[Slot] = []
    twins: list[Edit] = []
    alike = _alike(reading)
    spaced = any(" " in slot.shown for slot in reading.slots if slot.item.kind == Kind.NUMBER)
    numbers = NUMBER if spaced else COMPACT_NUMBER

    rest = output  # with what is accounted for masked
    for (is_number, wanted), slots in alike.items():
        if is_number:
            spans = _number_spans(wanted, slots, numbers, rest, profile)
        elif slots[0].item.kind == Kind.TERM:  # the model may use the word again of its own accord
            spans = list(_spans(wanted, rest, exact=True))[: len(slots)]
        else:
            spans = list(_spans(wanted, rest))
        rest = _masked(rest, spans)
        found = [_edit(output, *span, slot, profile) for span, slot in zip(spans, slots, strict=False)]
        if len(spans) == len(slots) and None not in found:  # the model wrote each once, and whole
            edits += filter(None, found)
        else:
            missing += slots
            twins += [Edit(*_with_affixes(output, *span, slots[0]), "") for span in spans]
    for pattern in protected:  # a placeholder that the source lacks would break the program that fills them
        made_up = (match for match in pattern.finditer(rest) if match[0] and _MASK not in match[0])
        spans = [match.span() for match in made_up if not match.groupdict().get("entity")]
        edits += [Edit(*span, "") for span in spans]
        rest = _masked(rest, spans)
    strays = _strays(rest, reading, numbers) if any(is_number for is_number, _ in alike) else []
    order = [edit.slot.start for edit in sorted(edits) if edit.slot and edit.slot.item.ordered]
    return Located(edits, sorted(missing, key=lambda slot: slot.start), twins, strays, order != sorted(order))


def _alike(reading: Reading) -> dict[tuple[bool, str], list[Slot]]:
    """Slots that cannot be told apart in the output, by whether they are numbers, and their digits or text.

    Texts come before numbers and long before short, so that none is found inside another.
    """
    groups: dict[tuple[bool, str], list[Slot]] = defaultdict(list)
    for slot in (slot for slot in reading.slots if slot.shown):
        if slot.item.kind == Kind.TERM:
            groups[False, slot.item.target].append(slot)
        elif slot.item.kind == Kind.NUMBER or slot.shown.isdecimal():
            groups[True, digits_of(slot.shown)].append(slot)
        else:
            groups[False, slot.shown].append(slot)
    return {key: groups[key] for key in sorted(groups, key=lambda key: (key[0], -len(key[1])))}


def _strays(rest: str, reading: Reading, numbers: re.Pattern[str]) -> list[Edit]:
    """The numbers in what is left of the output, less those that the source had but were not lifted."""
    own = set(map(digits_of, numbers.findall(_masked(reading.text, [slot.span for slot in reading.slots]))))
    return [Edit(*each.span(), each[0]) for each in numbers.finditer(rest) if digits_of(each[0]) not in own]


def _masked(text: str, spans: list[Span]) -> str:
    for start, end in spans:
        text = text[:start] + _MASK * (end - start) + text[end:]
    return text


def _number_spans(
    digits: str, slots: list[Slot], numbers: re.Pattern[str], output: str, profile: TextProfile
) -> list[Span]:
    """In the order of `slots`, which is sorted so that 1,5 and 15 each meet their own."""

    def shape(text: str) -> list[int]:
        return list(map(len, re.findall(r"\d+", text)))

    slots.sort(key=lambda slot: shape(slot.shown))
    found = [match for match in numbers.finditer(output) if digits_of(match[0]) == digits]
    spans = [match.span() for match in sorted(found, key=lambda match: shape(match[0]))]
    words = [] if slots[0].is_stand_in else profile.spelled.get(digits, [])
    return (
        spans + [span for word in words for span in _spans(word, output)][: max(len(slots) - len(spans), 0)]
    )


def written(item: Lifted, profile: TextProfile) -> str:
    """As the target writes it: a number with the separators and digits of the training text."""
    number = NUMBER.search(item.target) if item.kind == Kind.NUMBER else None
    if not number:
        return item.target
    text, roles = number[0], iter(separators_of(number[0], profile.decimal_mark))
    text = re.sub(r"\D", lambda mark: (profile.separators.get(next(roles, "")) or [mark[0]])[0], text)
    text = with_zero(text, profile.zero) if profile.zero else text
    return item.target[: number.start()] + text + item.target[number.end() :]


def replacing(output: str, start: int, end: int, slot: Slot, profile: TextProfile) -> Edit:
    """The item, in the place of what the model wrote for it. An English ordinal gets its own ending."""
    text, (start, end) = written(slot.item, profile), _with_affixes(output, start, end, slot)
    after_digit = output[end - 1 : end].isdecimal()
    ending = _ORDINAL_ENDING.match(output, end) if after_digit else None
    if ending and (number := _MAYBE_ORDINAL.fullmatch(text)):
        return Edit(start, ending.end(), english_ordinal(number[1]), slot)
    if after_digit and not text[-1].isdecimal() and (ending := _ENDING.match(output, end)):
        end = ending.end()  # the stand-in's, and not the item's
    return Edit(start, end, text, slot)


def _affixes(number: str) -> str:
    """Its sign, currency or unit."""
    return NUMBER.sub("", number, 1).replace(" ", "")


def _with_affixes(output: str, start: int, end: int, slot: Slot) -> Span:
    """So that those that the model has written are not there twice."""
    affixes = _affixes(slot.item.text) if slot.item.kind == Kind.NUMBER and start < end else ""
    if not affixes:
        return start, end
    before, after = output[max(start - 3, 0) : start], output[end : end + 3]
    run = f"[{re.escape(affixes)}]+"
    leading, trailing = re.search(f"{run} ?$", before), re.match(f" ?{run}(?!\\w)", after)
    return start - len(leading[0] if leading else ""), end + len(trailing[0] if trailing else "")


def _edit(output: str, start: int, end: int, slot: Slot, profile: TextProfile) -> Edit | None:
    """None if the model has lost a number's sign or unit."""
    number = NUMBER.search(slot.shown) if slot.item.kind == Kind.NUMBER and not slot.is_stand_in else None
    if not number:
        return replacing(output, start, end, slot, profile)
    if not all(affix in output[max(start - 3, 0) : end + 3] for affix in _affixes(slot.shown)):
        return None
    text = output[start:end]
    if text[0].isdecimal() and not _is_same_number(text, number[0], profile):
        text = written(slot.item._replace(target=number[0]), profile)
    return Edit(start, end, with_zero(text, profile.zero) if profile.zero else text, slot)


def _is_same_number(theirs: str, ours: str, profile: TextProfile) -> bool:
    """Of the same digits, but 12,5 is not 125."""
    gaps, marks = gaps_in(theirs, ours), re.findall(r"\D", ours)
    roles = separators_of(ours, profile.decimal_mark)
    if gaps is None:
        return False
    if roles == [f"decimal {gap}" for gap in gaps] != [] and len(ours.split(gaps[0])[1]) != 3:
        return True  # perhaps a version, and never misread
    if not profile.knows_separators and roles:  # then only the model knows whether its languages swap them
        return gaps in (marks, [mark.translate(_SWAPPED) for mark in marks])
    allowed = [
        profile.separators.get(role) or [mark]
        for role, mark in zip(roles or [""] * len(marks), marks, strict=True)
    ]
    return all(gap in each for gap, each in zip(gaps, allowed, strict=True))


def _spans(text: str, output: str, exact: bool = False) -> Iterator[Span]:
    """Whole words first. `exact`: in this case only, and failing that also inside a word."""
    edge = r"[\p{Cased}\d]"
    bare = regex.escape(text)
    whole = bare if UNSPACED_CHARACTER.match(text) else f"(?<!{edge}){bare}(?!{edge})"
    found = list(regex.finditer(whole, output, 0 if exact else regex.IGNORECASE))
    return (match.span() for match in found or (regex.finditer(bare, output) if exact else ()))
