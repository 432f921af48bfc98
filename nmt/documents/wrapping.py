"""Tells which lines a sentence runs across, and wraps a translation as its source was wrapped."""

import unicodedata
from collections.abc import Sequence

import regex

from nmt.text.sentences import TERMINALS
from nmt.text.words import CLOSERS, LETTER, UNSPACED_CHARACTER
from nmt.translate.preparing import LONGEST_HEADING

FULL = 0.7  # of the longest line; a writer who wraps by eye stops anywhere past this
NARROWEST = 20  # columns; shorter lines are an address or a list
WIDEST = 200  # longer ones are not wrapped
NARROWEST_WRAP = 40  # a translation gets at least this much room
LINES_OF_SENTENCES = 0.7  # if so many lines of a block end a sentence, the others are headings
_STARTS_SMALL = regex.compile(r"[(\"“„'‘]?\p{Ll}")


def columns(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        1 + (unicodedata.east_asian_width(each) in "WF") - bool(unicodedata.combining(each)) for each in text
    )


def ends_sentence(text: str) -> bool:
    last = text.rstrip(f"{CLOSERS}*_ ")[-1:]
    return bool(last) and last in TERMINALS


def running_on(lines: Sequence[str], indents: Sequence[int] | None = None) -> list[bool]:
    """For each line but the last, whether the next goes on with it.

    That takes a sentence's end further down, since lines without any are a list, a poem or captions.
    """
    lines = [line.strip() for line in lines]
    widths = [columns(line) + indent for line, indent in zip(lines, indents or [0] * len(lines), strict=True)]
    longest, ended = max(widths), list(map(ends_sentence, lines))
    is_wrapped = NARROWEST <= longest <= WIDEST and sum(ended[:-1]) < LINES_OF_SENTENCES * (len(lines) - 1)
    joins: list[bool] = []
    will_end = False
    for at in reversed(range(len(lines) - 1)):
        line, following = lines[at], lines[at + 1]
        word = following[:1] if UNSPACED_CHARACTER.match(following) else following.partition(" ")[0]
        is_full = is_wrapped and widths[at] + 1 + columns(word) > FULL * longest
        will_end = ended[at + 1] or following.endswith(":") or (will_end and joins[-1])
        is_prose = will_end or any(f"{stop} " in line + following for stop in ".,")
        is_no_heading = is_wrapped and at > 0 and ended[at - 1] and line.count(" ") >= LONGEST_HEADING
        starts_small = " " in line and _STARTS_SMALL.match(following) is not None
        goes_on = not ended[at] and not line.endswith(":") and (starts_small or is_no_heading)
        is_text = bool(LETTER.search(line)) and any(map(str.isalnum, following))
        joins.append(is_text and ((is_full and is_prose) or (goes_on and will_end)))
    return joins[::-1]


def wrapped(words: Sequence[str], source: Sequence[str], column: int, line_break: str) -> str:
    """The `source` lines began at `column`. A `line_break` includes what starts the next line."""
    indent = columns(line_break.lstrip("\r\n").expandtabs())
    widths = [columns(line) + (indent if at else column) for at, line in enumerate(source)]
    by_sentence = all(map(ends_sentence, source[:-1]))
    width, parts = max(*widths, NARROWEST_WRAP + indent), [words[0]]
    column += columns(words[0])
    for word in words[1:]:
        column += 1 + columns(word)
        breaks = ends_sentence(parts[-1]) and not word[0].islower() if by_sentence else column > width
        parts += [line_break if breaks else " ", word]
        column = indent + columns(word) if breaks else column
    return "".join(parts)
