"""Finds a sentence's literals and frames in the model's output, and what is wrong there."""

import re
from collections import defaultdict
from typing import NamedTuple

import regex

from nmt.spans import frames, parser
from nmt.spans.kinds import Kind, Span
from nmt.spans.patterns import STAND_INS
from nmt.text.numbers import COMPACT_NUMBER, NUMBER, digits_of, english_ordinal, separators_of
from nmt.text.words import UNSPACED_CHARACTER
from nmt.translate.postprocess.style import TargetStyle
from nmt.translate.preprocess.parsing import LineParser
from nmt.translate.preprocess.substitution import NAMES, Bounds, Reading, Slot

UNIT_REACH, SIGN_REACH = 20, 3  # characters from its number
LIKE_A_NAME = 70  # of 100, for a word to be a garbled stand-in
_MASK, _EDGE = "\0", regex.compile(r"[\p{Cased}\d]")
_ORDINAL_ENDING = re.compile(r"(?:st|nd|rd|th)\b")
_ENDING = re.compile(r"[a-z]{1,2}\b")
_MAYBE_ORDINAL = re.compile(r"(\d+)(?:st|nd|rd|th|\.)?")
_STAND_IN = regex.compile(rf"[{STAND_INS}\p{{Extended_Pictographic}}]")  # no source shows one of its own
# Without one of these, an output has no frame and no markup.
MAY_HAVE_SPANS = re.compile(rf"[{re.escape(frames.MARKS)}%<$\\&*_#@`~:\u2190-\u2bff\U0001f000-\U0001faff]")

Alike = dict[tuple[bool, str], list[Slot]]


class Edit(NamedTuple):
    """`text` takes the place of the output from `start` to `end`."""

    start: int
    end: int
    text: str
    slot: Slot | None = None

    @property
    def bounds(self) -> Bounds:
        return self.start, self.end


class Located(NamedTuple):
    edits: list[Edit]
    missing: list[Slot]
    twins: list[Edit]  # what stands for a slot, but more than once
    strays: list[Edit]  # numbers that the source lacks
    reordered: bool = False  # unnumbered placeholders
    lost_frames: bool = False  # of those that the model was shown

    @property
    def faults(self) -> float:
        return len(self.missing) + len(self.strays) / 2 + self.reordered + self.lost_frames / 2


def locate(output: str, reading: Reading, style: TargetStyle, parse: LineParser) -> Located:
    found, alike = Located([], [], [], []), _alike(reading)
    spaced = any(re.search(r"\d \d", slot.shown) for slot in reading.slots)
    numbers = NUMBER if spaced else COMPACT_NUMBER
    rest = output  # with what is accounted for masked
    for (is_number, wanted), slots in alike.items():
        places = _numbers(wanted, alike, numbers, rest, style) if is_number else _texts(wanted, slots, rest)
        rest = _masked(rest, places)
        edits = [_edit(output, *each, slot, style) for each, slot in zip(places, slots, strict=False)]
        if len(places) == len(slots) and None not in edits:  # the model wrote each once, and whole
            found.edits.extend(filter(None, edits))
        else:
            found.missing.extend(slots)
            found.twins.extend(Edit(*_with_affixes(output, *each, slots[0]), "") for each in places)
    garbled = _garbled_names(rest, reading, style)
    (found.twins if found.missing else found.edits).extend(Edit(*each, "") for each in garbled)
    rest = _masked(rest, garbled)
    for pattern in (
        [*parse.patterns_for(rest), _STAND_IN] if parse.protects else ()
    ):  # it would break the program that fills them
        places = [each.span() for each in pattern.finditer(rest) if _is_made_up(each, reading)]
        found.edits.extend(Edit(*each, "") for each in places)
        rest = _masked(rest, places)
    unwanted, lost_frames = _wrong_frames(rest, reading, style)
    found.edits.extend(Edit(*each, "") for each in unwanted)
    found.strays.extend(_strays(rest, reading, numbers) if any(is_number for is_number, _ in alike) else ())
    if any(slot.span.kind == Kind.NUMBER for slot in found.missing):  # perhaps it has become another
        found.strays.extend(
            Edit(start, end, rest[start:end]) for start, end, _ in style.number_words.find(rest)
        )
    found.missing.sort(key=lambda slot: slot.start)
    order = [edit.slot.start for edit in sorted(found.edits) if edit.slot and edit.slot.span.ordered]
    return found._replace(reordered=order != sorted(order), lost_frames=lost_frames)


def _alike(reading: Reading) -> Alike:
    """Slots that cannot be told apart in the output, by whether they are numbers, and their digits or text.

    Texts come before numbers and long before short, so that none is found inside another.
    """
    groups: Alike = defaultdict(list)
    for slot in (slot for slot in reading.slots if slot.shown and not slot.span.frame):
        if slot.span.kind == Kind.TERM:
            groups[False, slot.span.target].append(slot)
        elif slot.span.kind == Kind.NUMBER or slot.shown.isdecimal():
            groups[True, digits_of(slot.shown) or slot.span.target].append(slot)
        else:
            groups[False, slot.shown].append(slot)
    return {key: groups[key] for key in sorted(groups, key=lambda key: (key[0], -len(key[1])))}


def _is_made_up(match: regex.Match[str], reading: Reading) -> bool:
    is_whole = bool(match[0]) and _MASK not in match[0]
    return (
        is_whole
        and not match.groupdict().get("entity")
        and (match.re is _STAND_IN or match[0] not in reading.text)
    )


def _garbled_names(rest: str, reading: Reading, style: TargetStyle) -> list[Bounds]:
    names = [slot.shown.lower() for slot in reading.slots if slot.is_stand_in and slot.shown in NAMES]
    if not names:
        return []
    from rapidfuzz.fuzz import ratio  # here, to keep it out of start-up

    known = style.table.target_ids if style.table else {}
    own = set(re.findall(r"\w+", reading.text.lower())).difference(names)
    return [
        match.span()
        for match in re.finditer(r"[^\W\d]+", rest)
        if (word := match[0].lower()) not in own and word not in known
        if any(name in word or (known and ratio(name, word) >= LIKE_A_NAME) for name in names)
    ]


def _wrong_frames(rest: str, reading: Reading, style: TargetStyle) -> tuple[list[Bounds], bool]:
    """The output's frames that must go, and whether that is for want of those that the model was shown."""
    if reading.leaves_frames:
        return [], False
    own = [slot.span for slot in reading.slots if slot.span.frame]
    shown = [slot.span for slot in reading.slots if slot.span.frame and slot.shown]
    written = parser.find(rest, [style.frames])
    if not own:
        return [(start, end) for start, end, span in written if not span.name], False
    if _shape(shown) == _shape([each.span for each in written]):
        return [], False
    return [(start, end) for start, end, _ in written], bool(shown)


def _shape(spans: list[Span]) -> list[tuple[str, str, bool]]:
    names = [span.name for span in spans if span.name]
    return sorted(
        (span.frame.replace("'", '"'), span.kind.name, names.count(span.name) == 2) for span in spans
    )


def _strays(rest: str, reading: Reading, numbers: re.Pattern[str]) -> list[Edit]:
    """The numbers in what is left of the output, less those that the source had as text."""
    own = set(map(digits_of, numbers.findall(_masked(reading.text, [slot.bounds for slot in reading.slots]))))
    return [Edit(*each.span(), each[0]) for each in numbers.finditer(rest) if digits_of(each[0]) not in own]


def _masked(text: str, places: list[Bounds]) -> str:
    for start, end in places:
        text = text[:start] + _MASK * (end - start) + text[end:]
    return text


def _texts(text: str, slots: list[Slot], output: str) -> list[Bounds]:
    if slots[0].span.kind == Kind.TERM:  # the model may use the word again of its own accord
        return _places(text, output, exact=True)[: len(slots)]
    return _places(text, output, exact=text in STAND_INS)


def _numbers(
    digits: str, alike: Alike, numbers: re.Pattern[str], output: str, style: TargetStyle
) -> list[Bounds]:
    """In the order of the slots, sorted here so that 1,5 and 15 each meet their own. Words come last."""

    def shape(text: str) -> list[int]:
        return list(map(len, re.findall(r"\d+", text)))

    slots = alike[True, digits]
    slots.sort(key=lambda slot: shape(slot.shown) or [99])
    found = [match for match in numbers.finditer(output) if digits_of(match[0]) == digits]
    places = [match.span() for match in sorted(found, key=lambda match: shape(match[0]))]
    if len(places) < len(slots) and not re.search(r"\d\D\d", slots[0].shown):
        spelled = style.number_words.find(output)
        places += [(start, end) for start, end, value in spelled if str(value) == digits]
        words = set(style.profile.spelled.get(digits, ()))
        # Beside a wrong number word, a word that merely goes with the right one proves nothing.
        is_changed = any((True, str(each.value)) not in alike for each in spelled)
        for slot in slots if len(places) < len(slots) and not is_changed else ():
            words |= set() if digits_of(slot.shown) else style.forms_of(slot.shown.lower())
        rest = _masked(output, [each[:2] for each in spelled])
        places += sorted({place for word in words for place in _places(word, rest)})
    return places[: max(len(slots), len(found))]


def replacing(output: str, start: int, end: int, slot: Slot) -> Edit:
    """The literal, in the place of what the model wrote for it. An English ordinal gets its own ending."""
    text, (start, end) = slot.span.target, _with_affixes(output, start, end, slot)
    after_digit = output[end - 1 : end].isdecimal()
    ending = _ORDINAL_ENDING.match(output, end) if after_digit else None
    if ending and (number := _MAYBE_ORDINAL.fullmatch(text)):
        return Edit(start, ending.end(), english_ordinal(number[1]), slot)
    if after_digit and not text[-1].isdecimal() and (ending := _ENDING.match(output, end)):
        end = ending.end()  # the stand-in's, and not the literal's
    return Edit(start, end, text, slot)


def _affixes(number: str) -> list[str]:
    """Its sign, currency and unit."""
    return re.findall(r"[-−+±–]|[^-−+±–\s]+", NUMBER.sub(" ", number, 1)) if digits_of(number) else []


def _with_affixes(output: str, start: int, end: int, slot: Slot) -> Bounds:
    """So that those that the model has written are not there twice."""
    affixes = _affixes(slot.span.text) if slot.span.kind == Kind.NUMBER and start < end else []
    if not affixes:
        return start, end
    run = f"(?:{'|'.join(map(re.escape, affixes))})+"
    leading = re.search(rf"(?<!\w){run} ?$", output[max(start - UNIT_REACH, 0) : start])
    trailing = re.match(rf"(?i) ?{run}s?(?!\w)", output[end : end + UNIT_REACH])
    return start - len(leading[0] if leading else ""), end + len(trailing[0] if trailing else "")


def _edit(output: str, start: int, end: int, slot: Slot, style: TargetStyle) -> Edit | None:
    """None if the model has lost a number's sign or unit."""
    affixes = _affixes(slot.shown)
    if slot.span.kind != Kind.NUMBER or (slot.is_stand_in and not affixes):
        return replacing(output, start, end, slot)
    if not all(_has_affix(output, start, end, affix, style) for affix in affixes):
        return None
    text = output[start:end]
    may_be_version = text in NUMBER.findall(slot.span.text) and separators_of(text) == ["decimal ."]
    is_left = not slot.is_stand_in and (may_be_version or not text[0].isdecimal())
    text, (first, last) = (
        text if is_left else NUMBER.findall(slot.span.target)[0],
        _with_affixes(output, start, end, slot),
    )
    return Edit(first, last, output[first:start] + text + output[end:last], slot)


def _has_affix(output: str, start: int, end: int, affix: str, style: TargetStyle) -> bool:
    if affix in "-−–":
        return output[:start].rstrip("$€£").endswith(tuple("-−–"))
    reach = UNIT_REACH if affix[0].isalpha() else SIGN_REACH + len(affix)
    before, after = output[max(start - reach, 0) : start].rstrip(), output[end : end + reach].lstrip(" -")
    if not affix[0].isalpha():
        return affix in f"{before} {after}"
    # A symbol touches its number. A word for it may stand apart, as in "12 de kilometri".
    for symbol in (affix, f"{affix}s") if len(affix) > 1 else (affix,):
        starts, ends = {at for at, _ in _places(symbol, after)}, {at for _, at in _places(symbol, before)}
        if 0 in starts or len(before) in ends:
            return True
    words = style.forms_of(affix.lower()) - {affix.lower()} if len(affix) > 1 else set()
    return any(_places(word, f"{before} {after}") for word in words)


def _places(text: str, output: str, exact: bool = False) -> list[Bounds]:
    """Whole words first. `exact`: in this case only, and failing that also inside a word."""
    searched, wanted = (
        (output, text) if exact or len(output.lower()) != len(output) else (output.lower(), text.lower())
    )
    anywhere, at = [], searched.find(wanted)
    while at >= 0:
        anywhere.append((at, at + len(wanted)))
        at = searched.find(wanted, at + len(wanted))
    whole = [each for each in anywhere if UNSPACED_CHARACTER.match(text) or _is_whole(output, *each)]
    return whole or (anywhere if exact else [])


def _is_whole(output: str, start: int, end: int) -> bool:
    return not _EDGE.search(output[max(start - 1, 0) : start] + output[end : end + 1])
