"""A line as words and marks, and back. A mark records on which sides it touches its neighbours."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise

import regex

from nmt.spans.patterns import ADDRESS, STAND_INS
from nmt.text.words import UNSPACED

JOINER = "\t"  # no token has one of its own

_LETTER = rf"(?:[^\s\p{{P}}<>{UNSPACED}]|[%_@])"  # some alphabets use `+` and other symbols
_TOKEN = regex.compile(
    rf"""
      (?i:{ADDRESS}) | </?\w[^<>\t]{{0,200}}+> | \{{[^{{}}\t]{{1,50}}+\}}
    | (?P<word>{_LETTER}++(?:(?:['’-]|(?<=\d)[.,:/](?=\d)){_LETTER}++)*+)
    | [\S\u00a0\u202f]\p{{M}}*+
    """,
    regex.VERBOSE,
)
_NO_TAG = regex.compile(rf"[^<]*?[\p{{L}}\p{{N}}{STAND_INS}]")


def split_with_spans(line: str, cuts: Sequence[int] = ()) -> tuple[list[str], list[tuple[int, int]]]:
    """No token reaches over one of the rising `cuts`."""
    tokens: list[str] = []
    spans: list[tuple[int, int]] = []
    for start, end in pairwise([0, *cuts, len(line)]):
        for match in _TOKEN.finditer(line, start, end):
            token = match[0]
            if spans and spans[-1][1] == match.start():
                if match.lastgroup:
                    tokens[-1] += JOINER
                else:
                    token = JOINER + token
            tokens.append(token)
            spans.append(match.span())
    return tokens, spans


def split(line: str) -> list[str]:
    return split_with_spans(line)[0]


def bare(token: str) -> str:
    return token.strip().lower()


def join(tokens: Sequence[str]) -> str:
    return " ".join(tokens).replace(f" {JOINER}", "").replace(f"{JOINER} ", "").replace(JOINER, "")


def spans_when_joined(tokens: Sequence[str]) -> list[tuple[int, int]]:
    text, spans, end = join(tokens), [], 0
    for word in (token.strip(JOINER) for token in tokens):
        start = text.index(word, end)
        spans.append((start, end := start + len(word)))
    return spans


def first_word(tokens: Sequence[str]) -> int | None:
    """The place of the token that a sentence's capital would fall on. A placeholder takes it, and no tag."""
    return next((at for at, token in enumerate(tokens) if _NO_TAG.match(token)), None)


def first_letter(tokens: Sequence[str]) -> str:
    at = first_word(tokens)
    return "" if at is None else tokens[at][0]


def with_first_word(tokens: list[str], change: Callable[[str], str]) -> list[str]:
    at = first_word(tokens)
    return tokens if at is None else [*tokens[:at], change(tokens[at]), *tokens[at + 1 :]]


def capitalised(tokens: list[str]) -> list[str]:
    """A word with a capital of its own, such as iPhone, stays as it is."""
    return with_first_word(tokens, lambda word: word[0].title() + word[1:] if word.islower() else word)


def truecased(lines: Sequence[list[str]], sources: Sequence[list[str]]) -> list[list[str]]:
    """Gives each first word the case that it has inside sentences, or in its source, or else lower case."""
    firsts = [first_word(line) for line in lines]
    inner = Counter(word for line, at in zip(lines, firsts, strict=True) for word in line[(at or 0) + 1 :])
    usual = {word.lower(): word for word, _ in reversed(inner.most_common())}
    mostly_lower = sum(map(str.islower, inner)) >= sum(map(str.isupper, inner))  # not so in Cherokee
    cased = [list(line) for line in lines]
    for line, at, source in zip(cased, firsts, sources, strict=True):
        if at is not None and not any(map(str.isupper, line[at][1:])):
            lower = line[at].lower()
            line[at] = usual.get(lower, lower if mostly_lower and line[at] not in source else line[at])
    return cased
