"""Counts the habits of one language's lines: their case, stops, abbreviations and marks."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TypeVar

from nmt.text.casing import CASED_WORD
from nmt.text.profile import (
    RARE,
    UNSEEABLE,
    LineKind,
    SideProfile,
    form_of,
)
from nmt.text.sentences import TERMINALS
from nmt.text.words import CLOSERS, UNSPACED_CHARACTER

Item = TypeVar("Item")

HABIT_LINES = 3000
MARK_SHARE = 0.005  # of lines; an invisible mark in fewer is a slip
INNER_DOT_SHARE = 0.01
STARTER_SHARE = 0.002
_INNER_END = re.compile(r"\w{3}[.!?।።؟] \w|[。！？]\w")
_DOTTED = re.compile(r"(?<!\S)([^\W\d][\w.]*)\. (?=(\w))")


def habit_sample(items: Sequence[Item]) -> Sequence[Item]:
    """Enough to tell a habit by. Only the source's words and characters need more."""
    return items[:: len(items) // HABIT_LINES + 1]


def count_side(lines: list[str]) -> SideProfile:
    characters, some = set("".join(lines)), habit_sample(lines)
    marks = [mark for mark in sorted(characters - {" "}) if UNSEEABLE.match(mark)]
    # What starts a line or follows a stop may be capitalised for that reason alone.
    inner = Counter(re.sub(r"[\n.!?:] \S*", " ", "\n ".join(["", *lines])).split())
    forms: Counter[str] = Counter()
    for token, count in inner.items():
        for word in [token] if token.isalpha() and token.isascii() else CASED_WORD.findall(token):
            forms[word] += count
    usual = {word.casefold(): word for word, _ in reversed(forms.most_common())}
    firsts = Counter(line.partition(" ")[0].rstrip(",") for line in lines)
    upper, lower = (
        sum(n for word, n in firsts.items() if test(word[:1])) for test in (str.isupper, str.islower)
    )
    endings = Counter(map(_ending, some))
    dotted = [line for line in lines if ". " in line]
    return SideProfile(
        form=form_of(some),
        characters="".join(sorted(characters)),
        marks="".join(
            mark for mark in marks if sum(mark in line for line in some) > MARK_SHARE * len(some) + 1
        ),
        lines=_kind_of(some),
        capitalised=upper > max(4 * lower, len(lines) / 2),
        stop=max(filter(None, endings), key=endings.__getitem__) if endings[""] < len(some) / 4 else "",
        inner_dots=len(dotted) > INNER_DOT_SHARE * len(lines),
        words=sorted(usual.values()),
        starters=sorted(
            word
            for word, count in firsts.items()
            if count > STARTER_SHARE * len(lines) + 1
            and len(word) > 1
            and word.istitle()
            and inner[word] <= count / 4
        ),
        abbreviations=_abbreviations("\n".join(dotted), Counter(" ".join([*some, *dotted]).split())),
    )


def _ending(line: str) -> str:
    line = line.rstrip(CLOSERS + " ")
    return " " * (line[-2:-1] == " ") + line[-1] if line[-1:] and line[-1] in TERMINALS else ""


def _kind_of(some: Sequence[str]) -> LineKind:
    tokens = " ".join(some).split()
    short = sum(line.count(" ") < 2 and len(UNSPACED_CHARACTER.findall(line)) < 6 for line in some)
    spelled_out = sum(len(token) == 1 and not UNSPACED_CHARACTER.match(token) for token in tokens)
    if (short > (1 - RARE) * len(some) and sum(map(bool, map(_ending, some))) < len(some) / 2) or (
        spelled_out > 0.7 * len(tokens)
    ):
        return "words"
    return (
        "paragraphs" if sum(bool(_INNER_END.search(line)) for line in some) > len(some) / 2 else "sentences"
    )


def _abbreviations(text: str, tokens: Counter[str]) -> list[str]:
    """Words that seldom come without a dot, and after which a sentence is seen to go on."""
    following = defaultdict(list)
    for word, letter in _DOTTED.findall(text):
        following[word].append(letter)
    capitals = text != text.lower()
    return sorted(
        {
            word.lower()
            for word, letters in following.items()
            if len(letters) > tokens[word]
            and (len(letters) > 2 and len(word) <= 4 or capitals and not "".join(letters).isupper())
        }
    )
