"""Places what the model never saw: paired tags around the aligned words, and marks next to them."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby, takewhile

import numpy as np
import regex

from nmt.spans.kinds import Kind
from nmt.spans.patterns import STAND_INS
from nmt.text.words import HIDDEN, TOKEN
from nmt.translate.postprocess.attention_alignment import TextAttention, best_run
from nmt.translate.postprocess.literals import MOSTLY, Token
from nmt.translate.preprocess.substitution import Bounds, Slot

_WORD = regex.compile(rf"[\w{STAND_INS}]+")
WORD_EVIDENCE = 0.4  # added to the attention of a word that the word table gives to one side only
_PAIRED = (Kind.OPEN, Kind.CLOSE)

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
            if each.slot.span.kind == Kind.OPEN and slot.span.name and each.slot.span.name == slot.span.name
        ]
        if slot.span.kind == Kind.CLOSE and partners:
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
    forms_of: Callable[[str], set[str]]  # of a source word, in the target

    def anchored(self, hidden: Sequence[Slot]) -> dict[int, list[Slot]]:
        """The slots that go before each token, by its index."""
        placed = self.place(nested(hidden), (0, len(self.source)), (0, len(self.tokens)))
        return {at: [slot for _, slot in group] for at, group in groupby(placed, key=lambda each: each[0])}

    def place(self, elements: list[Element], source: Bounds, target: Bounds) -> Placed:
        """Inside the given stretches, so that the result is nested as the source is."""
        low, high = target
        lone = [at for at, each in enumerate(elements) if not each.close and each.slot.span.kind in _PAIRED]
        if lone and any(each.close for each in elements):  # pairs keep to their side of a pair's lone end
            index = lone[0]
            slot = elements[index].slot
            at = min(max(self._point(slot, source, target), low), high)
            left = self.place(elements[:index], (source[0], slot.start), (low, at))
            return [*left, (at, slot), *self.place(elements[index + 1 :], (slot.end, source[1]), (at, high))]
        runs, groups, at = self._runs(elements, source, target), [], low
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

    def _runs(self, elements: list[Element], source: Bounds, target: Bounds) -> dict[int, Bounds]:
        """The tokens that each pair encloses, by its index. No two pairs share one."""
        runs, free = {}, np.zeros(len(self.tokens), bool)
        free[slice(*target)] = True
        for index, element in enumerate(elements):
            if element.close and element.slot.end < element.close.start and free.any():
                first, last = runs[index] = self._run(element.slot.end, element.close.start, source, free)
                free[first:last] = False
        return runs

    def _run(self, start: int, end: int, source: Bounds, free: np.ndarray) -> Bounds:
        """The tokens that translate the source from `start` to `end`."""
        gains = self._shares(start, end) - MOSTLY
        if not _WORD.search(self.source[source[0] : start] + self.source[end : source[1]]):
            gains[:] = 1
        elif any(own := [bool(token.slot and token.slot.bounds == (start, end)) for token in self.tokens]):
            gains = np.where(own, 1.0, -1.0)  # a pair around one number or placeholder
        run = best_run(np.where(free, gains, -np.inf))
        words = self._words(range(*run))
        if not words and _WORD.search(self.source, start, end):  # the stop has taken the attention
            words = self._likeliest(gains, self._words(np.flatnonzero(free).tolist()))
        return self._with_marks(words[0], words[-1] + 1, self.source[start:end], free) if words else run

    def _with_marks(self, first: int, last: int, original: str, free: np.ndarray) -> Bounds:
        """Attention on punctuation is vague, so a run has as many marks at its ends as its original."""
        marks = [not _WORD.match(token) for token in TOKEN.findall(re.sub(r"(\W)\1+", r"\1", original))]
        for _ in takewhile(bool, marks):
            if first > 0 and free[first - 1] and not self._is_word(first - 1):
                first -= 1
        for _ in takewhile(bool, reversed(marks)):
            if last < len(free) and free[last] and not self._is_word(last):
                last += 1
        return first, last

    def _point(self, slot: Slot, source: Bounds, target: Bounds) -> int:
        """The number of tokens before an item that encloses none."""
        before = list(_WORD.finditer(self.source, source[0], max(slot.start, source[0])))
        after = _WORD.search(self.source, slot.end, max(source[1], slot.end))
        words = self._words(range(*target))
        if slot.start <= source[0]:
            return target[0]
        if slot.end >= source[1] or not words:
            return target[1]
        if not before or not after:
            return words[-1] + 1 if before else words[0]
        if slot.span.kind == Kind.OPEN or slot.gap[-1] == HIDDEN != slot.gap[0]:  # it leans on the next word
            first, _ = best_run(gains := self._shares(*after.span()) - MOSTLY)
            opens_at_stop = slot.span.kind == Kind.OPEN and first > words[-1]
            return self._likeliest(gains, words)[0] if opens_at_stop else first
        # After the translation of the word before it, and after that word's punctuation if the item is.
        _, last = best_run(self._shares(*before[-1].span()) - MOSTLY)
        punctuation = self.source[before[-1].end() : slot.start].strip()
        return last + 1 if punctuation and last < len(self.tokens) and not self._is_word(last) else last

    def _shares(self, start: int, end: int) -> np.ndarray:
        shares = self.attention.between([token.bounds for token in self.tokens], [(start, end)])[:, 0]
        inside, outside = set[str](), set[str]()
        for at, forms in self._words_forms:
            (inside if start <= at < end else outside).update(forms)
        for index, token in enumerate(self.tokens):
            if token.slot:
                shares[index] = start <= token.slot.start < end
            elif (word := token.text.lower()) in inside ^ outside:  # attention often lags a word behind
                shares[index] += WORD_EVIDENCE if word in inside else -WORD_EVIDENCE
        return shares

    @cached_property
    def _words_forms(self) -> list[tuple[int, set[str]]]:
        return [(word.start(), self.forms_of(word[0].lower())) for word in _WORD.finditer(self.source)]

    @staticmethod
    def _likeliest(gains: np.ndarray, tokens: list[int]) -> list[int]:
        return [max(tokens, key=lambda at: gains[at])] if tokens else []

    def _words(self, tokens: Iterable[int]) -> list[int]:
        return list(filter(self._is_word, tokens))

    def _is_word(self, index: int) -> bool:
        return bool(self.tokens[index].slot or _WORD.search(self.tokens[index].text))


def spaced(slots: Sequence[Slot], space: str, first: bool, last: bool) -> str:
    """The pattern of spaces and items between two tokens, which had `space` between them."""
    gap = slots[0].gap
    parted = slots[0].end > slots[0].start  # in what the model read
    whole = [slot.place for slot in slots] == [at for at, each in enumerate(gap) if each == HIDDEN]
    if not (whole and len({slot.start for slot in slots}) == 1 and (parted == bool(space) or first or last)):
        gap = _new_gap(slots, space)
    gap = gap.lstrip() if first else gap
    return gap.rstrip() if last else gap


def _new_gap(slots: Sequence[Slot], space: str) -> str:
    """For items that were not together in the source. A tag hugs its words, and a mark keeps its spaces."""
    gap = ""
    for slot in slots:
        if slot.span.kind == Kind.OPEN:
            gap, space = gap if gap.endswith(" ") else gap + space, ""
        loose = slot.span.kind not in _PAIRED
        if loose and slot.gap[: slot.place][-1:].isspace() and not gap.endswith(" "):
            gap += space or " "
        gap += HIDDEN
        if loose and space and slot.gap[slot.place + 1 :][:1].isspace():
            gap += " "
    return gap if " " in gap else gap + space
