"""The one builder of translated sentences: the model's text, with every span of the source once."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from nmt.spans.access_keys import with_key
from nmt.spans.frames import ending_of
from nmt.spans.kinds import Kind, put_back
from nmt.text.casing import Case
from nmt.text.words import TOKEN
from nmt.translate.postprocess.attention_alignment import TextAttention
from nmt.translate.postprocess.literal_search import Edit, Located
from nmt.translate.postprocess.literals import Token, settle, tokenised
from nmt.translate.postprocess.style import TargetStyle
from nmt.translate.postprocess.tag_projection import Anchorer, spaced
from nmt.translate.preprocess.segmentation import SourceSentence
from nmt.translate.preprocess.substitution import Reading, Slot


class Finished(NamedTuple):
    text: str
    tokens: list[tuple[int, Token]]  # each with where it starts in the text
    strays: list[str]


def to_be_placed(reading: Reading, located: Located) -> list[Slot]:
    """The markup, and the frames that the model has not written itself."""
    slots = (slot for slot in reading.slots if slot.gap and slot.span.kind != Kind.KEY)
    return [slot for slot in slots if located.lost_frames or not slot.shown]


def finish(
    output: str,
    sentence: SourceSentence,
    reading: Reading,
    located: Located,
    attention: TextAttention | None,
    style: TargetStyle,
    kept: int,
) -> Finished:
    """The first `kept` characters are the user's prefix. Attention is needed for faults and hidden spans."""
    edits, strays = settle(output, located, attention, kept) if attention else (located.edits, [])
    tokens = tokenised(output, edits + _ending_as_one(output, edits))
    source, hidden = reading.text.removesuffix(sentence.stop), to_be_placed(reading, located)
    between = (
        Anchorer(source, tokens, attention, style.forms_of).anchored(hidden) if attention and hidden else {}
    )
    # A program fills unnumbered placeholders in order, so they keep the source's wherever they land.
    in_order = (slot.span.target for slot in reading.slots if slot.span.ordered)
    case = Case.USUAL if style.profile.target.lines == "words" else sentence.case  # phonemes have no capitals
    text, starts = "", []
    for index, token in enumerate([*tokens, Token("", "", 0, 0)]):
        if slots := between.get(index):
            texts = (next(in_order) if slot.span.ordered else style.written(slot.span) for slot in slots)
            text += put_back(spaced(slots, token.space, index == 0, index == len(tokens)), texts)
        else:
            text += token.space
        starts.append(len(text))
        if token.slot and token.slot.span.ordered:
            text += next(in_order)
        elif case == Case.LOWER_START and token.text in TOKEN.findall(sentence.text):
            text += token.text  # a name
        elif token.start >= kept and _takes_case(token, sentence.case, text[-1:] if index else ""):
            text += style.caser.like(token.text, case, _is_first_word(tokens, index))
        elif token.slot and token.slot.span.is_term and token.text.islower():
            starts_upper = _is_first_word(tokens, index) and sentence.as_given()[0].isupper()
            text += style.caser.like(token.text, Case.UPPER_START, starts_upper)
        else:
            text += token.text
    for key in (slot.span for slot in reading.slots if slot.span.kind == Kind.KEY):
        text = with_key(text, key)
    return Finished(text, list(zip(starts, tokens, strict=False)), strays)


def _ending_as_one(output: str, edits: list[Edit]) -> list[Edit]:
    """So that nothing is placed between the marks of `?!`."""
    start, end = ending_of(output)
    is_free = all(edit.end <= start or edit.start >= end for edit in edits)
    return [Edit(start, end, output[start:end])] if end - start > 1 and is_free else []


def _takes_case(token: Token, case: Case, before: str) -> bool:
    """A term follows a line in capitals, and a number's letters any line, unless they are its unit."""
    openers = '-(“"' if case == Case.TITLE else '(“"'
    if case in (Case.TITLE, Case.HEADING) and not token.space and before not in openers:
        return False  # it is inside a word
    if not token.slot:
        return True
    if token.slot.span.kind == Kind.NUMBER:
        return (
            not token.text[-1].isdecimal()
            and token.text[-1] != token.slot.span.text[-1]
            or token.text.isalpha()
        )
    return token.slot.span.kind in (Kind.TERM, Kind.NAME) and case == Case.UPPER


def _is_first_word(tokens: list[Token], index: int) -> bool:
    return not any(before.text[-1:].isalnum() or before.slot for before in tokens[: min(index, 4)])


def links(
    finished: Finished, sentence: SourceSentence, reading: Reading, attention: TextAttention
) -> Iterator[tuple[int, int]]:
    """For each word of the translation, a place in the sentence that it attended to most, and its own."""
    words = [match.span() for match in re.finditer(r"\S+", reading.text.removesuffix(sentence.stop))]
    if not words or not finished.tokens:
        return
    shares = attention.between([token.bounds for _, token in finished.tokens], words)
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
    usual, given = (
        list(re.finditer(r"\S+", text))[: word + 1][-1] for text in (sentence.usual, sentence.text)
    )
    return min(given.start() + at - usual.start(), given.end() - 1)
