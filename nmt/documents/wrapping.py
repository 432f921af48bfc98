"""Tells which lines a sentence runs across, and wraps a translation as its source was wrapped."""

import unicodedata
from collections import Counter
from collections.abc import Container, Sequence
from itertools import pairwise

import regex

from nmt.text.sentences import TERMINALS
from nmt.text.words import CLOSERS, LETTER, UNSPACED_CHARACTER, gap_between
from nmt.translate.preprocess.segmentation import LONGEST_HEADING

FULL = 0.7  # of the longest line; a writer who wraps by eye stops anywhere past this
NARROWEST = 20  # columns; shorter lines are an address or a list
WIDEST = 200  # longer ones are not wrapped
NARROWEST_WRAP = 40  # a translation gets at least this much room
LINES_OF_SENTENCES = 0.7  # if so many lines of a block end a sentence, the others are headings
WRAPPED_PROSE = 0.4  # if fewer do, they do so by chance
_INNER_WORD = regex.compile(r"(?<=[\p{L},] )\p{L}+")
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
    block = _LineBlock([line.strip() for line in lines], indents or [0] * len(lines))
    joins: list[bool] = []
    will_end = False  # whether a sentence that went on here would come to an end
    for at in reversed(range(len(lines) - 1)):
        line, following = block.lines[at : at + 2]
        will_end = block.ended[at + 1] or following.endswith(":") or (will_end and joins[-1])
        if not LETTER.search(line) or not any(map(str.isalnum, following)):
            joins.append(False)
        elif block.ended[at] or line.endswith(":"):
            joins.append(block.runs_past_stop(at))
        elif block.starts_small(at + 1):
            joins.append(block.runs_into_small(at, will_end))
        else:
            joins.append(block.runs_into_capital(at, will_end) and _first_word(following) not in starters)
    return joins[::-1]


class _LineBlock:
    """The rules for whether a line runs on, by how it ends and how the next starts."""

    def __init__(self, lines: list[str], indents: Sequence[int]) -> None:
        self.lines, self.ended = lines, list(map(ends_sentence, lines))
        self._widths = [columns(line) + indent for line, indent in zip(lines, indents, strict=True)]
        self._longest = max(self._widths)
        inner = [end for line, end in zip(lines[:-1], self.ended, strict=False) if LETTER.search(line)]
        self._ended_share = sum(inner) / max(len(inner), 1)
        self._is_cased = not all(map(_STARTS_SMALL.match, lines))
        self._is_wrapped = NARROWEST <= self._longest <= WIDEST and self._ended_share < LINES_OF_SENTENCES

    def starts_small(self, at: int) -> bool:
        return self._is_cased and _STARTS_SMALL.match(self.lines[at]) is not None

    def runs_past_stop(self, at: int) -> bool:
        return self._is_full(at) and (self.starts_small(at + 1) or self._ended_share < WRAPPED_PROSE)

    def runs_into_small(self, at: int, will_end: bool) -> bool:
        line = self.lines[at]
        is_greeting = line.count(" ") < LONGEST_HEADING and line.endswith(",")
        return self._is_full(at) or (will_end and " " in line and not is_greeting)

    def runs_into_capital(self, at: int, will_end: bool) -> bool:
        line, following = self.lines[at : at + 2]
        is_no_heading = (
            self._is_wrapped and at > 0 and self.ended[at - 1] and line.count(" ") >= LONGEST_HEADING
        )
        is_prose = will_end or ". " in line + following
        return is_prose and (self._is_full(at) or is_no_heading)

    def _is_full(self, at: int) -> bool:
        needed = self._widths[at] + 1 + columns(_first_word(self.lines[at + 1]))
        return self._is_wrapped and needed > FULL * self._longest


def _first_word(line: str) -> str:
    return line[:1] if UNSPACED_CHARACTER.match(line) else line.partition(" ")[0]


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
