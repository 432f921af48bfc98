"""Puts the literals back into the model's output, by attention where the model has lost it."""

import re
from dataclasses import dataclass

import numpy as np

from nmt.spans.kinds import Kind
from nmt.text.numbers import digits_of
from nmt.text.words import TOKEN, UNSPACED_CHARACTER
from nmt.translate.postprocess.attention_alignment import TextAttention, best_run
from nmt.translate.postprocess.literal_search import Edit, Located, replacing
from nmt.translate.preprocess.substitution import Bounds, Slot

MOSTLY = 0.5  # of a word's attention
TWIN = 0.3  # a made-up number with this much of its attention on a real one is a garbled copy
LONGEST_NAME = 30
_HYPHENED = re.compile(r"(?<!\S)(?:[A-Za-z]+-)+\Z")
_ASCII_WORD = re.compile(r"\w\w", re.ASCII)  # $NAMEs is another variable


@dataclass(slots=True)
class Token:
    """A word, a mark or a literal of the translation."""

    space: str  # before it
    text: str
    start: int  # in the model's output
    end: int
    slot: Slot | None = None

    @property
    def bounds(self) -> Bounds:
        return self.start, self.end


def settle(
    output: str, located: Located, attention: TextAttention, kept: int
) -> tuple[list[Edit], list[str]]:
    """Edits that give each missing literal a place, and the made-up numbers that are left.

    The first `kept` characters are the user's prefix.
    """
    edits, spare, homeless = list(located.edits), [*located.twins, *located.strays], []
    for slot in located.missing:
        if heir := _heir(slot, spare, attention):
            spare.remove(heir)
            edits.append(replacing(output, *heir.bounds, slot))
        else:
            homeless.append(slot)
    left = _unexplained(spare, edits, homeless, attention)
    edits += [_removal(output, edit) for edit in spare if edit not in left]
    for slot in homeless:
        edits.append(_by_attention(output, edits + left, slot, attention, kept))
    return edits, [edit.text for edit in left]


def _heir(slot: Slot, spare: list[Edit], attention: TextAttention) -> Edit | None:
    """What the model wrote in a missing literal's place: for a number, any that is spare."""
    if not spare:
        return None
    shares = attention.between([edit.bounds for edit in spare], [slot.bounds])[:, 0]
    shares += [0 if edit.text else MOSTLY for edit in spare]  # a twin is likelier than a stray
    return (
        spare[int(shares.argmax())]
        if slot.span.kind == Kind.NUMBER or slot.shown[-1:].isdecimal() or shares.max() > MOSTLY
        else None
    )


def _unexplained(
    spare: list[Edit], edits: list[Edit], homeless: list[Slot], attention: TextAttention
) -> list[Edit]:
    """The made-up numbers that are neither a garbled copy nor a fragment of a real one."""
    slots = [edit.slot for edit in edits if edit.slot] + homeless
    shares = attention.between([edit.bounds for edit in spare], [slot.bounds for slot in slots]).sum(1)
    real = " ".join(map(digits_of, [edit.text for edit in edits] + [slot.span.text for slot in homeless]))
    return [
        edit
        for edit, share in zip(spare, shares, strict=True)
        if edit.text and share < TWIN and not (len(digits := digits_of(edit.text)) > 1 and digits in real)
    ]


def _removal(output: str, edit: Edit) -> Edit:
    """A second COVID-19 goes whole."""
    name = _HYPHENED.search(output, max(edit.start - LONGEST_NAME, 0), edit.start)
    return Edit(name.start() if name else edit.start, edit.end, "")


def _by_attention(output: str, taken: list[Edit], slot: Slot, attention: TextAttention, kept: int) -> Edit:
    """In the place of the words that were written while looking at it, or else before the nearest."""
    tokens, text = tokenised(output, taken), slot.span.target
    if not tokens:
        return Edit(len(output), len(output), text, slot)
    shares = attention.between([token.bounds for token in tokens], [slot.bounds])[:, 0]
    spoken_for = {*range(kept), *(edit.start for edit in taken)}
    free = np.array([token.start not in spoken_for and token.text[-1:].isalpha() for token in tokens])
    gains = np.where(free, shares - MOSTLY, -np.inf)
    if gains.max() > 0:
        first, last = best_run(gains)
        if not any(tokens[first].start < edit.start < tokens[last - 1].end for edit in taken):
            return Edit(tokens[first].start, tokens[last - 1].end, text, slot)
    index = 0 if slot.start == 0 else int(shares.argmax())
    while index and not tokens[index].space and not UNSPACED_CHARACTER.match(tokens[index].text):
        index -= 1  # to the start of its word
    at = max(tokens[index].start, min(kept, len(output)))
    return Edit(at, at, text, slot)


def _needs_space(left: Token, right: Token, newly_touching: bool) -> bool:
    touching = left.text[-1:] + right.text[:1]
    is_name = any(each.slot and each.slot.span.kind == Kind.PLACEHOLDER for each in (left, right))
    if touching.isdecimal() or (is_name and _ASCII_WORD.fullmatch(touching)):
        return True
    return newly_touching and not UNSPACED_CHARACTER.search(touching) and right.text[:1] not in ".,;:!?)"


def tokenised(output: str, edits: list[Edit]) -> list[Token]:
    """The output after its edits."""
    tokens: list[Token] = []
    read, space, loose = 0, "", False  # loose: the last edit may have changed what touches what

    def add(token: Token, inserted: bool) -> None:
        nonlocal space, loose
        if tokens:
            token.space = space or (" " if _needs_space(tokens[-1], token, loose or inserted) else "")
        tokens.append(token)
        space, loose = "", inserted

    for edit in [*sorted(edits, key=lambda edit: edit.bounds), Edit(len(output), len(output), "")]:
        for match in TOKEN.finditer(output, read, max(edit.start, read)):
            space = output[read : match.start()] or space
            add(Token("", match[0], *match.span()), False)
            read = match.end()
        if edit.text:
            space = output[read : edit.start] or space
            add(Token("", edit.text, edit.start, edit.end, edit.slot), edit.start == edit.end)
        elif output[edit.end : edit.end + 1] not in " .,;:!?":
            space, loose = output[read : edit.start] or space, output[edit.start - 1 : edit.start].isalnum()
        read = max(edit.end, read)
    return tokens
