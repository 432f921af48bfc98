"""Cuts a translation where its source was cut: over cues, and over lines."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import regex

from nmt.documents.wrapping import CODE, columns
from nmt.spans.patterns import protected
from nmt.text.sentences import TERMINALS
from nmt.text.words import CLOSERS, UNSPACED

NEARBY = 12  # gaps on either side of the ideal place, among which a cut is chosen
# A cut costs its distance in columns from the ideal place, half of it after punctuation, and these more.
UNLIKE_SOURCE, AFTER_SHORT_WORD, INSIDE_THAI = 12, 5, 10

_GAP = regex.compile(
    rf"""(?<=\S)[ ]++(?![!?:;»]|[-–—][ ]|\Z)(?<!«[ ])
    | (?<=[{UNSPACED}])(?<![\p{{Ps}}\p{{Pi}}เ-ไເ-ໄ\u17d2\u1039])
      (?=[{UNSPACED}])(?![\p{{P}}\p{{M}}\p{{Lm}}ะาำ])
    | (?<=[，。、！？])(?=\w)""",
    regex.VERBOSE,
)
_PUNCTUATION = regex.compile(rf"(?r)([{TERMINALS},;:，、；：،–—])[{regex.escape(CLOSERS)}{CODE}]*\Z")
_SHORT_WORD = regex.compile(r"(?r)(?<!\w)\p{Ll}{1,3}\Z")  # most are articles and prepositions
_THAI = regex.compile(r"[\u0e00-\u109f\u1780-\u17ff]")  # and its neighbours, whose words cannot be told


class _Gap(NamedTuple):
    column: int
    start: int
    end: int


def spread(text: str, sources: Sequence[str]) -> list[str]:
    """In parts as long as the sources, by proportion. There are fewer only if the text has fewer words."""
    sizes = [columns(source) + 1 for source in sources]
    return _divided(text, sizes, [_ending(source, len(source)) for source in sources])


def rewrapped(text: str, sources: Sequence[str], width: int) -> list[str]:
    """In lines like the source's where those fit the width, and else in lines of about one length."""
    count = max(len(sources), -(-columns(text) // width))
    for more in (None, 0, 1):
        even = [1] * (count + (more or 0))
        lines = spread(text, sources) if more is None else _divided(text, even, [""] * len(even))
        if max(map(columns, lines)) <= width:
            return lines
        if more == 0 and len(filled := _filled(text, width)) <= count:
            return filled
    return filled


def _filled(text: str, width: int) -> list[str]:
    cuts: list[_Gap] = []
    start = 0
    for gap, following in pairwise([*_gaps(text), _Gap(columns(text), 0, 0)]):
        if following.column - start > width:
            cuts.append(gap)
            start = gap.column + gap.end - gap.start
    return _cut(text, cuts)


def _divided(text: str, sizes: Sequence[int], endings: Sequence[str]) -> list[str]:
    gaps = _gaps(text) if len(sizes) > 1 else []
    scale, cuts, first = (columns(text) + 1) / sum(sizes), [], 0
    count = min(len(sizes) - 1, len(gaps))
    for index, size in enumerate(accumulate(sizes[:count])):
        ideal, last = size * scale - 1, len(gaps) - (count - index)  # later cuts need a gap each
        near = min(max(bisect_left(gaps, (ideal,)), first), last)
        choices = range(max(near - NEARBY, first), min(near + NEARBY, last) + 1)
        _, best = min((_cost(text, gaps[at], ideal, endings[index]), at) for at in choices)
        cuts.append(gaps[best])
        first = best + 1
    return _cut(text, cuts)


def _cost(text: str, gap: _Gap, ideal: float, source_ending: str) -> float:
    ending, distance = _ending(text, gap.start), abs(gap.column - ideal)
    if ending:
        distance /= 2
    elif _SHORT_WORD.search(text[max(gap.start - 4, 0) : gap.start]):
        distance += AFTER_SHORT_WORD
    is_blind = gap.start == gap.end and bool(_THAI.match(text, gap.start))
    return distance + UNLIKE_SOURCE * (source_ending not in ("", ending)) + INSIDE_THAI * is_blind


def _ending(text: str, end: int) -> str:
    """Of the text before `end`: a stop, a comma or nothing, which stand for their kinds."""
    mark = _PUNCTUATION.search(text[max(end - 8, 0) : end])
    return "" if not mark else "." if mark[1] in TERMINALS else ","


def _gaps(text: str) -> list[_Gap]:
    """Where the text may be cut: not inside a placeholder, and not beside a tag that has no word there."""
    widths = [0, *accumulate(map(columns, text))]
    edges = [edge for match in protected().finditer(text) for edge in match.span()]
    gaps: list[_Gap] = []
    for match in _GAP.finditer(text):
        start, end = match.span()
        after_last = widths[gaps[-1].end] if gaps else 0
        if after_last < widths[start] and widths[end] < widths[-1] and not bisect_right(edges, start) % 2:
            gaps.append(_Gap(widths[start], start, end))
    return gaps


def _cut(text: str, cuts: Sequence[_Gap]) -> list[str]:
    starts, ends = [0, *(gap.end for gap in cuts)], [*(gap.start for gap in cuts), len(text)]
    return [text[start:end] for start, end in zip(starts, ends, strict=True)]
