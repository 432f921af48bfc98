"""Tells sentences from single words and from rows of symbols, such as phonemes, and finds their tags."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto
from statistics import fmean

import regex

from nmt.text.sentences import TERMINALS
from nmt.text.subwords import Units
from nmt.text.words import CLOSERS, TOKEN, UNSPACED_CHARACTER

USUAL_SHARE = 0.98  # of the lines; a word list with more sentences than that leaves is for translating
MOST_WORDS, MEAN_WORDS = 4, 1.5  # in a line of a word list, beside its tags
LONGEST_WORD = 60  # characters
MEAN_UNSPACED, MEAN_HAN = 12, 4.5  # letters in a word of a script without spaces; more make a sentence
MEAN_SYMBOL, MOST_SYMBOLS = 2.6, 1000  # the characters in one, and the different ones
MOST_LABELS = 50

_FEATURES = re.compile(r"[^\s;=]+(?:[;=]+[^\s;=]+)+;?|<[^\s<>]+>|\[[^\s\[\]]+\]")  # V;PST, pos=V, <pl>
_FEATURE = re.compile(r"[+\d]*[A-Z][A-Z\d.+_-]*|(?:\+[A-Z]\w*)+|[0-4]")  # PST, 3SG, +N+Pl, a person
_SMALL_LETTER = regex.compile(r"[\p{Ll}\p{Lo}]|(?![A-Z])\p{Lu}")
_NO_WIDTH = regex.compile(r"[\p{M}\p{Lm}]")
_HAN = regex.compile(r"\p{Han}")


class LineShape(Enum):
    TEXT = auto()
    WORD = auto()  # with or without tags
    SYMBOLS = auto()


def shape_of(lines: Sequence[str]) -> LineShape:
    lines = [line for line in lines if line.strip()]
    if not lines or ends_in_stops(lines):
        return LineShape.TEXT
    if _are_symbols(lines):
        return LineShape.SYMBOLS
    rows: list[Sequence[str]] = [_without_tags(line) for line in lines]
    return LineShape.WORD if any(map(_are_words, [rows, *_without_labels(rows)])) else LineShape.TEXT


def ends_in_stops(lines: Sequence[str]) -> bool:
    stops = tuple(TERMINALS)
    return 2 * sum(line.rstrip(CLOSERS + " ").endswith(stops) for line in lines) >= len(lines)


def are_terms(pairs: Sequence[tuple[str, str]]) -> bool:
    """As in a dictionary, where one side may be a long gloss."""
    short = sum(min(len(TOKEN.findall(side[:200])) for side in pair) <= MOST_WORDS for pair in pairs)
    return short >= 0.9 * len(pairs) and not ends_in_stops([source for source, _ in pairs])


def tags_in(line: str) -> list[str]:
    """A word in capitals is a tag only beside one that is not."""
    tokens = line.split()
    if len(tokens) < 2:
        return []
    others = {token for token in tokens if not _FEATURES.fullmatch(token)}
    beside_word = any(_SMALL_LETTER.search(token) and not _FEATURE.fullmatch(token) for token in others)
    return [token for token in tokens if token not in others or beside_word and _FEATURE.fullmatch(token)]


def is_tag_column(cells: Sequence[str]) -> bool:
    """Of features, as in `V;PST` or `V PST`."""
    filled = [cell.split() for cell in cells if cell.strip()]
    bundled = sum(all(map(_FEATURES.fullmatch, row)) for row in filled)
    tagged = sum(all(_FEATURES.fullmatch(each) or _FEATURE.fullmatch(each) for each in row) for row in filled)
    repeats = 2 * len(set(cells)) <= len(cells)  # unlike keys, phonemes and words in capitals
    return tagged > 0.9 * len(filled) and len(set(cells)) > 1 and (repeats or 2 * bundled > len(filled))


def whole_symbols(lines: Sequence[str], units: Units) -> list[str]:
    """What is to be one piece though it has several characters, the commonest first."""
    if units == "symbols":
        return [token for token, _ in Counter(" ".join(lines).split()).most_common()]
    counts = Counter(tag for line in lines for tag in tags_in(line))
    return [tag for tag, count in counts.most_common() if count > 1 or _FEATURES.fullmatch(tag)]


def is_unspaced(lines: Sequence[str]) -> bool:
    text = "".join(lines)
    return 2 * len(UNSPACED_CHARACTER.findall(text)) > len(text)


def _are_symbols(lines: Sequence[str]) -> bool:
    """Short, several to a line, and from a set that grows far more slowly than a language's words."""
    counts = Counter(token for token in " ".join(lines).split() if not _FEATURES.fullmatch(token))
    total = counts.total()
    size = sum(len(_NO_WIDTH.sub("", token)) * count for token, count in counts.items())
    few = len(counts) <= min(5 * math.sqrt(total), MOST_SYMBOLS)
    return few and total > 2 * len(lines) and size <= MEAN_SYMBOL * total


def _without_tags(line: str) -> list[str]:
    tags = set(tags_in(line))
    return [token for token in line.split() if token not in tags]


def _are_words(rows: Sequence[Sequence[str]]) -> bool:
    words = ["".join(row) for row in rows]
    short = sum(
        len(row) <= MOST_WORDS and len(word) <= LONGEST_WORD for row, word in zip(rows, words, strict=True)
    )
    return (
        short >= USUAL_SHARE * len(rows)
        and fmean(map(len, rows)) <= MEAN_WORDS
        and len(UNSPACED_CHARACTER.findall("".join(words))) <= MEAN_UNSPACED * len(rows)
        and len(_HAN.findall("".join(words))) <= MEAN_HAN * len(rows)
    )


def _without_labels(rows: Sequence[Sequence[str]]) -> list[list[Sequence[str]]]:
    """The rows without their first or their last word, if that is one of a few, as in `walk past`."""
    if sum(len(row) > 1 for row in rows) < USUAL_SHARE * len(rows):
        return []
    found = []
    for label, rest in ((slice(1), slice(1, None)), (slice(-1, None), slice(-1))):
        labels, words = ({tuple(row[part]) for row in rows} for part in (label, rest))
        if len(labels) <= min(len(words) / 10, MOST_LABELS):
            found.append([row[rest] for row in rows])
    return found
