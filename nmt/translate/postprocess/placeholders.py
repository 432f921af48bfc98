"""Puts what was lifted back into the model's output, by attention where the model has lost it."""

import re
from dataclasses import dataclass

import numpy as np

from nmt.text.numbers import digits_of
from nmt.text.profile import TextProfile
from nmt.text.words import TOKEN, UNSPACED_CHARACTER
from nmt.translate.postprocess.attention_alignment import TextAttention, best_run
from nmt.translate.postprocess.placeholder_search import Edit, Located, replacing, written
from nmt.translate.preprocess.placeholders import Kind
from nmt.translate.preprocess.substitution import Slot

MOSTLY = 0.5  # of a word's attention
TWIN = 0.3  # a made-up number with this much of its attention on a real one is a garbled copy
LONGEST_NAME = 30
_HYPHENED = re.compile(r"(?<!\S)(?:[A-Za-z]+-)+\Z")
_ASCII_WORD = re.compile(r"\w\w", re.ASCII)  # $NAMEs is another variable


@dataclass(slots=True)
class Token:
    """A word, a mark or a lifted item of the translation."""

    space: str  # before it
    text: str
    start: int  # in the model's output
    end: int
    slot: Slot | None = None


def settle(
    output: str, located: Located, attention: TextAttention, profile: TextProfile, kept: int
) -> tuple[list[Edit], list[str]]:
    """Edits that give each missing item a place, and the made-up numbers that are left.

    The first `kept` characters are the user's prefix.
    """
    edits, spare, homeless = list(located.edits), [*located.twins, *located.strays], []
    for slot in located.missing:
        shares = attention.between([edit[:2] for edit in spare], [slot[1:3]])[:, 0]
        shares += [MOSTLY * (not edit.text) for edit in spare]
        if spare and slot.shown[-1:].isdecimal() | (shares.max() > MOSTLY):
            edits.append(replacing(output, *spare.pop(int(shares.argmax()))[:2], slot, profile))
        else:
            homeless.append(slot)
    numbers = [edit.slot[1:3] for edit in edits if edit.slot] + [slot[1:3] for slot in homeless]
    shares = attention.between([edit[:2] for edit in spare], numbers).sum(1)
    real = " ".join(
        [digits_of(edit.text) for edit in edits] + [digits_of(slot.item.text) for slot in homeless]
    )
    shares += [len(edit.text) > 1 and digits_of(edit.text) in real for edit in spare]  # a fragment of one
    left = [edit for edit, share in zip(spare, shares, strict=True) if edit.text and share < TWIN]
    edits += [_removal(output, edit) for edit in spare if edit not in left]
    for slot in homeless:
        edits.append(_by_attention(output, edits + left, slot, attention, profile, kept))
    return edits, [edit.text for edit in left]


def _removal(output: str, edit: Edit) -> Edit:
    """A second COVID-19 goes whole."""
    name = _HYPHENED.search(output, max(edit.start - LONGEST_NAME, 0), edit.start)
    return Edit(name.start() if name else edit.start, edit.end, "")


def _by_attention(
    output: str, taken: list[Edit], slot: Slot, attention: TextAttention, profile: TextProfile, kept: int
) -> Edit:
    """In the place of the words that were written while looking at it, or else before the nearest."""
    tokens, text = tokenised(output, taken), written(slot.item, profile)
    if not tokens:
        return Edit(len(output), len(output), text, slot)
    shares = attention.between([(token.start, token.end) for token in tokens], [slot[1:3]])[:, 0]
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


def tokenised(output: str, edits: list[Edit]) -> list[Token]:
    """The output after its edits."""
    tokens: list[Token] = []
    read, space, loose = 0, "", False  # loose: the last edit may have changed what touches what

    def add(token: Token, inserted: bool) -> None:
        nonlocal space, loose
        before, after = tokens[-1].text[-1:] if tokens else "", token.text[:1]
        names = any(each.slot and each.slot.item.kind == Kind.PLACEHOLDER for each in (*tokens[-1:], token))
        runs_on = (before + after).isdecimal() or (
            names and _ASCII_WORD.fullmatch(before + after) is not None
        )
        words = (
            (loose or inserted) and not UNSPACED_CHARACTER.search(before + after) and after not in ".,;:!?)"
        )
        token.space = (space or " " * (runs_on or words)) if tokens else ""
        tokens.append(token)
        space, loose = "", inserted

    for edit in [*sorted(edits, key=lambda edit: edit[:2]), Edit(len(output), len(output), "")]:
        for match in TOKEN.finditer(output, read, max(edit.start, read)):
            space = output[read : match.start()] or space
            add(Token("", match[0], *match.span()), False)
            read = match.end()
        if edit.text:
            space = output[read : edit.start] or space
            add(Token("", edit.text, edit.start, edit.end, edit.slot), edit.start == edit.end)
        elif output[edit.end : edit.end + 1].isalnum():
            space = output[read : edit.start] or space
        read = max(edit.end, read)
    return tokens
