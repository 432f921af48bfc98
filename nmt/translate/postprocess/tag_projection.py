"""Places what the model never saw: paired tags around the aligned words, and marks next to them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile

import numpy as np
import regex

from nmt.text.words import HIDDEN, TOKEN
from nmt.translate.postprocess.attention_alignment import TextAttention, best_run
from nmt.translate.postprocess.placeholders import MOSTLY, Token
from nmt.translate.preprocess.placeholders import Kind
from nmt.translate.preprocess.substitution import Reading, Slot

_WORD = regex.compile(r"\w+")

Placed = list[tuple[int, Slot]]  # each with the number of tokens before it, in the order of the result


@dataclass
class Element:
    slot: Slot
    close: Slot | None = None
    children: list["Element"] = field(default_factory=list)


def nested(slots: Sequence[Slot]) -> list[Element]:
    """A tag whose partner is in another sentence, or nowhere, stays by itself."""
    elements: list[Element] = []
    for slot in slots:
        partners = [
            index
            for index, each in enumerate(elements)
            if each.slot.item.kind == Kind.OPEN and not each.close and each.slot.item.name == slot.item.name
        ]
        if slot.item.kind == Kind.CLOSE and partners:
            index = partners[-1]
            elements[index:] = [Element(elements[index].slot, slot, elements[index + 1 :])]
        else:
            elements.append(Element(slot))
    return elements


@dataclass
class Anchorer:
    source: str  # as the model read it, without a stop that was supplied
    tokens: list[Token]
    attention: TextAttention

    def place(self, elements: list[Element], source: tuple[int, int], target: tuple[int, int]) -> Placed:
        """Inside the given stretches, so that the result is nested as the source is."""
        (low, high), runs = target, {}
        for index, element in enumerate(elements):
            # One end of a pair that spans sentences: the pairs beside it keep to their side.
            if not element.close and element.slot.item.kind in (Kind.OPEN, Kind.CLOSE):
                before, after, slot = elements[:index], elements[index + 1 :], element.slot
                if any(each.close for each in elements):
                    at = min(max(self._point(slot, source, target), low), high)
                    left = self.place(before, (source[0], slot.start), (low, at))
                    return [*left, (at, slot), *self.place(after, (slot.end, source[1]), (at, high))]
        free = np.zeros(len(self.tokens), bool)
        free[low:high] = True
        for index, element in enumerate(elements):
            if element.close and element.slot.end < element.close.start and free.any():
                first, last = runs[index] = self._run(element.slot.end, element.close.start, source, free)
                free[first:last] = False
        groups, at = [], low
        for index, element in enumerate(elements):
            if index not in runs:  # these keep their order
                at = min(max(self._point(element.slot, source, target), at), high)
                at = next((last for first, last in runs.values() if first < at < last), at)
            first, last = runs.get(index, (at, at))
            group = [(first, element.slot)]
            if element.close:
                inside = element.slot.end, element.close.start
                group += [*self.place(element.children, inside, (first, last)), (last, element.close)]
            groups.append(((first, last, index), group))
        return [each for _, group in sorted(groups, key=lambda group: group[0]) for each in group]

    def _run(self, start: int, end: int, source: tuple[int, int], free: np.ndarray) -> tuple[int, int]:
        """The tokens that translate the source from `start` to `end`."""
        gains = self._shares(start, end) - MOSTLY
        if not _WORD.search(self.source[source[0] : start] + self.source[end : source[1]]):
            gains[:] = 1
        elif any(own := [bool(t.slot and (t.slot.start, t.slot.end) == (start, end)) for t in self.tokens]):
            gains = np.where(own, 1.0, -1.0)  # a pair around one number or placeholder
        first, last = best_run(np.where(free, gains, -np.inf))
        words = [index for index in range(first, last) if self._is_word(index)]
        if not words and _WORD.search(self.source, start, end):  # the stop has taken the attention
            words = self._likeliest(gains, [at for at in np.flatnonzero(free).tolist() if self._is_word(at)])
        if not words:
            return first, last
        # Attention on punctuation is vague, so the run has as many marks at its ends as the source's has.
        first, last, marks = (
            words[0],
            words[-1] + 1,
            [not _WORD.match(t) for t in TOKEN.findall(self.source, start, end)],
        )
        for _ in takewhile(bool, marks):
            first -= first > 0 and bool(free[first - 1]) and not self._is_word(first - 1)
        for _ in takewhile(bool, reversed(marks)):
            last += last < len(free) and bool(free[last]) and not self._is_word(last)
        return first, last

    def _point(self, slot: Slot, source: tuple[int, int], target: tuple[int, int]) -> int:
        before = list(_WORD.finditer(self.source, source[0], max(slot.start, source[0])))
        after = _WORD.search(self.source, slot.end, max(source[1], slot.end))
        words = [index for index in range(*target) if self._is_word(index)]
        if slot.start <= source[0]:
            return target[0]
        if slot.end >= source[1] or not words:
            return target[1]
        if not before or not after:
            return words[-1] + 1 if before else words[0]
        leans_right = slot.item.kind == Kind.OPEN or slot.gap[-1] == HIDDEN != slot.gap[0]
        gains = self._shares(*(after if leans_right else before[-1]).span()) - MOSTLY
        first, last = best_run(gains)
        if slot.item.kind == Kind.OPEN and first > words[-1]:  # it would open just before the stop
            first = self._likeliest(gains, words)[0]
        punctuation = self.source[before[-1].end() : slot.start].strip()
        passed = bool(punctuation) and last < len(self.tokens) and not self._is_word(last)
        return first if leans_right else last + passed

    def _shares(self, start: int, end: int) -> np.ndarray:
        shares = self.attention.between([(token.start, token.end) for token in self.tokens], [(start, end)])[
            :, 0
        ]
        for index, token in enumerate(self.tokens):
            if token.slot:
                shares[index] = start <= token.slot.start < end
        return shares

    @staticmethod
    def _likeliest(gains: np.ndarray, tokens: list[int]) -> list[int]:
        return [max(tokens, key=lambda at: gains[at])] if tokens else []

    def _is_word(self, index: int) -> bool:
        return bool(self.tokens[index].slot or _WORD.search(self.tokens[index].text))


def anchored(reading: Reading, stop: str, tokens: list[Token], attention: TextAttention) -> Placed:
    source, hidden = reading.text.removesuffix(stop), [slot for slot in reading.slots if slot.gap]
    return Anchorer(source, tokens, attention).place(nested(hidden), (0, len(source)), (0, len(tokens)))


def spaced(slots: Sequence[Slot], space: str, first: bool, last: bool) -> str:
    """The pattern of spaces and items between two tokens, which had `space` between them."""
    gap = slots[0].gap
    parted = slots[0].end > slots[0].start  # in what the model read
    whole = [slot.place for slot in slots] == [at for at, each in enumerate(gap) if each == HIDDEN]
    if not (whole and len({slot.start for slot in slots}) == 1 and (parted == bool(space) or first or last)):
        gap = ""
        for slot in slots:
            loose = slot.item.kind not in (Kind.OPEN, Kind.CLOSE)
            left = slot.item.kind == Kind.OPEN or (loose and slot.gap[: slot.place][-1:].isspace())
            right = loose and slot.gap[slot.place + 1 :][:1].isspace()
            gap += (
                (space or " " * loose) * (left and gap[-1:] != " ") + HIDDEN + " " * (right and bool(space))
            )
            space = space if not left or loose else ""
        gap += space * (" " not in gap)
    gap = gap.lstrip() if first else gap
    return gap.rstrip() if last else gap
