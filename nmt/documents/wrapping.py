"""Tells which lines a sentence runs across, and cuts a translation as its source was: in lines, or cues."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Container, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import regex

from nmt.spans.patterns import protected
from nmt.text.sentences import TERMINALS
from nmt.text.words import CLOSERS, LETTER, UNSPACED, UNSPACED_CHARACTER, gap_between
from nmt.translate.preprocess.segmentation import LONGEST_HEADING

CODE = r"\U000f0000-\U0010ffff"  # the private-use characters that stand for tags
FULL = 0.7  # of the longest line; a writer who wraps by eye stops anywhere past this
NARROWEST = 20  # columns; shorter lines are an address or a list
WIDEST = 200  # longer ones are not wrapped
NARROWEST_WRAP = 40  # a translation gets at least this much room
LINES_OF_SENTENCES = 0.7  # if so many lines of a block end a sentence, the others are headings
WRAPPED_PROSE = 0.4  # if fewer do, they do so by chance
NEARBY = 12  # gaps on either side of the ideal place, among which a cut is chosen
# A cut costs its distance in columns from the ideal place, half of it after punctuation, and these more.
UNLIKE_SOURCE, AFTER_SHORT_WORD, INSIDE_THAI = 12, 5, 10

_INNER_WORD = regex.compile(r"(?<=[\p{L},] )\p{L}+")
_UNSEEN = regex.compile(rf"[\p{{Mn}}\p{{Cf}}{CODE}]")
_STARTS_SMALL = regex.compile(r"[(\"“„'‘]?\p{Ll}")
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


def columns(text: str) -> int:
    """A tag takes none."""
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in _UNSEEN.sub("", text))


def ends_sentence(text: str) -> bool:
    last = text.rstrip(f"{CLOSERS}*_ ")[-1:]
    return bool(last) and last in TERMINALS


def sentence_starters(text: str) -> set[str]:
    """Capitalised words that the text mostly writes small inside a sentence, such as `The`."""
    inside = Counter(_INNER_WORD.findall(text))
    return {
        capital for word in inside if inside[word] > inside[capital := word.capitalize()] and word.islower()
    }


def running_on(
    lines: Sequence[str], indents: Sequence[int] = (), starters: Container[str] = ()
) -> list[bool]:
    """For each line but the last, whether the next goes on with it.

    Lines without any sentence's end are a list, a poem or captions, and so are those that stop short.
    """
    lines = [line.strip() for line in lines]
    widths = [columns(line) + (indents[at] if indents else 0) for at, line in enumerate(lines)]
    longest, ended = max(widths), list(map(ends_sentence, lines))
    inner = [end for line, end in zip(lines[:-1], ended, strict=False) if LETTER.search(line)]
    ended_share, is_cased = sum(inner) / max(len(inner), 1), not all(map(_STARTS_SMALL.match, lines))
    is_wrapped = NARROWEST <= longest <= WIDEST and ended_share < LINES_OF_SENTENCES
    joins: list[bool] = []
    will_end = False  # whether a sentence that went on here would come to an end
    for at in reversed(range(len(lines) - 1)):
        line, following = lines[at : at + 2]
        word = following[:1] if UNSPACED_CHARACTER.match(following) else following.partition(" ")[0]
        is_full = is_wrapped and widths[at] + 1 + columns(word) > FULL * longest
        starts_small = is_cased and _STARTS_SMALL.match(following) is not None
        is_short = line.count(" ") < LONGEST_HEADING
        will_end = ended[at + 1] or following.endswith(":") or (will_end and joins[-1])
        if not LETTER.search(line) or not any(map(str.isalnum, following)):
            joins.append(False)
        elif ended[at] or line.endswith(":"):
            joins.append(is_full and (starts_small or ended_share < WRAPPED_PROSE))
        elif starts_small:
            is_greeting = is_short and line.endswith(",")
            joins.append(is_full or (will_end and " " in line and not is_greeting))
        else:
            is_no_heading = is_wrapped and at > 0 and ended[at - 1] and not is_short
            is_prose = will_end or ". " in line + following
            joins.append(is_prose and (is_full or is_no_heading) and word not in starters)
    return joins[::-1]


def is_hyphenated(line: str) -> bool:
    return line[-1:] == "-" and line[-2:-1].isalpha()


def unwrapped(lines: Sequence[str]) -> str:
    return "".join(
        ("" if is_hyphenated(one) else gap_between(one, other)) + other
        for one, other in pairwise(["", *lines])
    )


def wrapped(words: Sequence[str], source: Sequence[str], column: int, line_break: str) -> str:
    """The `source` lines began at `column`. A `line_break` includes what starts the next line."""
    indent = columns(line_break.lstrip("\r\n").expandtabs())
    widths = [columns(line) + (indent if at else column) for at, line in enumerate(source)]
    by_sentence = all(map(ends_sentence, source[:-1]))
    width, parts = max(*widths, NARROWEST_WRAP + indent), [words[0]]
    column += columns(words[0])
    for word in words[1:]:
        first, *others = word.splitlines() or [""]
        column += 1 + columns(first)
        breaks = ends_sentence(parts[-1]) and not word[:1].islower() if by_sentence else column > width
        parts += [line_break if breaks else " ", word]
        column = columns(others[-1]) if others else indent + columns(word) if breaks else column
    return "".join(parts)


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
