"""Tells which lines a sentence runs across, and wraps a translation as its source was wrapped."""

import unicodedata
from collections import Counter
from collections.abc import Container, Sequence
from itertools import pairwise

import regex

from nmt.text.sentences import TERMINALS
from nmt.text.words import CLOSERS, LETTER, UNSPACED_CHARACTER, gap_between
from nmt.translate.preprocess.segmentation import LONGEST_HEADING

CODE = r"\U000f0000-\U0010ffff"  # the private-use characters that stand for tags
FULL = 0.7  # of the longest line; a writer who wraps by eye stops anywhere past this
NARROWEST = 20  # columns; shorter lines are an address or a list
WIDEST = 200  # longer ones are not wrapped
NARROWEST_WRAP = 40  # a translation gets at least this much room
LINES_OF_SENTENCES = 0.7  # if so many lines of a block end a sentence, the others are headings
WRAPPED_PROSE = 0.4  # if fewer do, they do so by chance
_INNER_WORD = regex.compile(r"(?<=[\p{L},] )\p{L}+")
_UNSEEN = regex.compile(rf"[\p{{Mn}}\p{{Cf}}{CODE}]")
_STARTS_SMALL = regex.compile(r"[(\"“„'‘]?\p{Ll}")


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
