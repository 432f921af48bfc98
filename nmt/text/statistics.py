"""Counts the habits of one language's lines: their case, stops, abbreviations and marks."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TypeVar

from nmt.text.casing import CASED_WORD
from nmt.text.profile import RARE, UNSEEABLE, LineKind, SideProfile, form_of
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
    # What starts a line or follows a stop may be capitalised for that reason alone.
    inner = Counter(re.sub(r"[\n.!?:] \S*", " ", "\n ".join(["", *lines])).split())
    firsts = Counter(line.partition(" ")[0].rstrip(",") for line in lines)
    endings = Counter(map(_ending, some))
    dotted = [line for line in lines if ". " in line]
    return SideProfile(
        form=form_of(some),
        characters="".join(sorted(characters)),
        marks=_used_marks(characters, some),
        lines=_kind_of(some),
        capitalised=_are_capitalised(firsts),
        stop=max(filter(None, endings), key=endings.__getitem__) if endings[""] < len(some) / 4 else "",
        inner_dots=len(dotted) > INNER_DOT_SHARE * len(lines),
        words=_usual_forms(inner),
        starters=_starters(firsts, inner),
        abbreviations=_abbreviations("\n".join(dotted), Counter(" ".join([*some, *dotted]).split())),
    )


def _used_marks(characters: set[str], some: Sequence[str]) -> str:
    marks = filter(UNSEEABLE.match, sorted(characters - {" "}))
    return "".join(mark for mark in marks if sum(mark in line for line in some) > MARK_SHARE * len(some) + 1)


def _are_capitalised(firsts: Counter[str]) -> bool:
    upper = sum(count for word, count in firsts.items() if word[:1].isupper())
    lower = sum(count for word, count in firsts.items() if word[:1].islower())
    return upper > max(4 * lower, firsts.total() / 2)


def _usual_forms(tokens: Counter[str]) -> list[str]:
    forms: Counter[str] = Counter()
    for token, count in tokens.items():
        for word in [token] if token.isalpha() and token.isascii() else CASED_WORD.findall(token):
            forms[word] += count
    return sorted({word.casefold(): word for word, _ in reversed(forms.most_common())}.values())


def _starters(firsts: Counter[str], inner: Counter[str]) -> list[str]:
    least = STARTER_SHARE * firsts.total() + 1
    common = (word for word, count in firsts.items() if count > least and inner[word] <= count / 4)
    return sorted(word for word in common if len(word) > 1 and word.istitle())


def _ending(line: str) -> str:
    """Its stop, with the space before it if there is one."""
    line = line.rstrip(CLOSERS + " ")
    if not line or line[-1] not in TERMINALS:
        return ""
    return line[-2:] if line[-2:-1] == " " else line[-1]


def _kind_of(some: Sequence[str]) -> LineKind:
    tokens = " ".join(some).split()
    short = sum(line.count(" ") < 2 and len(UNSPACED_CHARACTER.findall(line)) < 6 for line in some)
    are_terms = short > (1 - RARE) * len(some) and sum(map(bool, map(_ending, some))) < len(some) / 2
    spelled_out = sum(len(token) == 1 and not UNSPACED_CHARACTER.match(token) for token in tokens)
    if are_terms or spelled_out > 0.7 * len(tokens):
        return "words"
    with_several = sum(bool(_INNER_END.search(line)) for line in some)
    return "paragraphs" if with_several > len(some) / 2 else "sentences"


def _abbreviations(text: str, tokens: Counter[str]) -> list[str]:
    """Words that seldom come without a dot, and after which a sentence is seen to go on."""
    following = defaultdict(list)
    for word, letter in _DOTTED.findall(text):
        following[word].append(letter)
    capitals = text != text.lower()
    found = set()
    for word, letters in following.items():
        goes_on = len(letters) > 2 and len(word) <= 4 or capitals and not "".join(letters).isupper()
        if goes_on and len(letters) > tokens[word]:
            found.add(word.lower())
    return sorted(found)
