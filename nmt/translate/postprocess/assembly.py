"""From one hypothesis to a sentence of the translation."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from nmt.text.casing import Case, Caser
from nmt.text.profile import SCRIPT_STOPS, TextProfile
from nmt.text.words import CLOSERS
from nmt.translate.postprocess.attention_alignment import TextAttention
from nmt.translate.postprocess.placeholder_search import Located
from nmt.translate.postprocess.placeholders import Token, settle, tokenised
from nmt.translate.postprocess.tag_projection import anchored, spaced
from nmt.translate.preprocess.placeholders import Kind
from nmt.translate.preprocess.segmentation import SourceSentence, put_back
from nmt.translate.preprocess.substitution import Reading, Slot

_LAST_STOP = re.compile(rf"(?<=[^.\s])\s?[.{''.join(SCRIPT_STOPS)}](?=[{re.escape(CLOSERS)}]*$)")


class Finished(NamedTuple):
    text: str
    tokens: list[tuple[int, Token]]  # each with where it starts in the text
    strays: list[str]


def without_stop(output: str) -> str:
    return _LAST_STOP.sub("", output, 1)


def finish(
    output: str,
    sentence: SourceSentence,
    reading: Reading,
    located: Located,
    attention: TextAttention | None,
    profile: TextProfile,
    caser: Caser,
    kept: int,
) -> Finished:
    """The first `kept` characters are the user's prefix. Attention is needed for faults and hidden items."""
    edits, strays = settle(output, located, attention, profile, kept) if attention else (located.edits, [])
    tokens = tokenised(output, edits)
    between = anchored(reading, sentence.stop, tokens, attention) if attention else {}
    in_order = (slot.item.target for slot in reading.slots if slot.item.ordered)
    case = Case.USUAL if profile.target.lines == "words" else sentence.case  # phonemes have no capitals
    text, starts = "", []
    for index, token in enumerate([*tokens, Token("", "", 0, 0)]):
        if slots := between.get(index):
            items = (_target(slot, in_order) for slot in slots)
            text += put_back(spaced(slots, token.space, index == 0, index == len(tokens)), items)
        else:
            text += token.space
        starts.append(len(text))
        if token.slot and token.slot.item.ordered:
            text += next(in_order)
        elif token.start >= kept and _takes_case(token, sentence.case, text[-1:] if index else ""):
            text += caser.like(token.text, case, _is_first_word(tokens, index))
        else:
            text += token.text
    return Finished(text, list(zip(starts, tokens, strict=False)), strays)


def _target(slot: Slot, in_order: Iterator[str]) -> str:
    """A program fills unnumbered placeholders in order, so they keep the source's wherever they land."""
    return next(in_order) if slot.item.ordered else slot.item.target


def _takes_case(token: Token, case: Case, before: str) -> bool:
    """A term follows a line in capitals, and a number's own letters any line. `before` is a character."""
    if case == Case.TITLE and not token.space and before not in '-(“"':
        return False  # it is inside a word
    if not token.slot:
        return True
    if token.slot.item.kind == Kind.NUMBER:
        return token.text[-1].isalpha()
    return token.slot.item.kind in (Kind.TERM, Kind.NAME) and case == Case.UPPER


def _is_first_word(tokens: list[Token], index: int) -> bool:
    return not any(before.text[-1:].isalnum() or before.slot for before in tokens[: min(index, 4)])


def links(
    finished: Finished, sentence: SourceSentence, reading: Reading, attention: TextAttention
) -> Iterator[tuple[int, int]]:
    """For each word of the translation, a place in the sentence that it attended to most, and its own."""
    words = [match.span() for match in re.finditer(r"\S+", reading.text.removesuffix(sentence.stop))]
    if not words or not finished.tokens:
        return
    shares = attention.between([token.span for _, token in finished.tokens], words)
    word_starts = [match.start() for match in re.finditer(r"\S+", finished.text)]
    rows = range(len(finished.tokens))
    for _, group in groupby(rows, key=lambda row: bisect_right(word_starts, finished.tokens[row][0])):
        members = list(group)
        tokens = [finished.tokens[row][1] for row in members]
        attended = words[int(([len(token.text) for token in tokens] @ shares[members]).argmax())][0]
        at = next((token.slot.start for token in tokens if token.slot), attended)
        here, there = reading.origins[bisect_right(reading.origins, (at, len(sentence.usual))) - 1]
        yield (
            _before_recasing(there + (0 if any(t.slot for t in tokens) else at - here), sentence),
            finished.tokens[members[0]][0],
        )


def _before_recasing(at: int, sentence: SourceSentence) -> int:
    """STRASSE is longer than Straße, but the words are the same."""
    if len(sentence.usual) == len(sentence.text):
        return at
    word = len(sentence.usual[: at + 1].split()) - 1
    usual, given = (list(re.finditer(r"\S+", text))[word] for text in (sentence.usual, sentence.text))
    return min(given.start() + at - usual.start(), given.end() - 1)
