"""Quotation marks, brackets, and the punctuation that ends a sentence."""

import unicodedata
from collections.abc import Container
from itertools import islice

import regex

from nmt.spans.kinds import PLACE, Kind, Parsed, Span, put_back
from nmt.spans.parser import Finder, delimiter, finder
from nmt.text.profile import SCRIPT_STOPS
from nmt.text.sentences import TERMINALS
from nmt.text.words import CLOSERS, HIDDEN

QUOTES, SINGLE_QUOTES = '"“”„‟«»＂', "'‘’‚‹›"
_OPENING, _CLOSING, _PLAIN = "([{（［【「『《", ")]}）］】」』》", '([{([["""'
MARKS = QUOTES + _OPENING + _CLOSING
# French sets its quotation marks off by spaces. A single one between letters is an apostrophe.
_FRAME = rf"(?P<opens>(?<![\w.,!?…])«\s)|(?P<closes>\s»(?!\w))|[{regex.escape(MARKS)}]"
_SINGLE = rf"(?<!\w)[{SINGLE_QUOTES}]|[{SINGLE_QUOTES}](?!\w)"
_FINAL = regex.escape(TERMINALS + ",;:、，：；،؛–—")
_ENDING = regex.compile(
    rf"(?r)(?P<ending>(?:\s?[{_FINAL}]|\s-){{0,20}})(?:[\s{HIDDEN}]|[{regex.escape(CLOSERS)}]){{0,40}}\Z"
)
LONGEST_ASIDE = 8  # spans
_BEFORE_ASIDE, _ASIDE = (
    regex.compile(r"(?r)\p{L}\p{M}*,? \Z"),
    regex.compile(r"(?!.*[.!?] \p{Lu}\p{Ll}).{1,150}"),
)
CLAUSE_END = regex.compile(r"(?<=\w\s?)[:;](?=\s)|(?<=\w\s)[-–—](?=\s\D)")
_PLAIN_MARKS = str.maketrans(dict.fromkeys(SCRIPT_STOPS, ".") | dict(zip("؟،؛、–—", "?,;,--", strict=True)))


def frame_finder(single_quotes: bool) -> Finder:
    """Not every language has single quotes: some write a letter that way."""
    return finder(regex.compile(f"{_FRAME}|{_SINGLE}" if single_quotes else _FRAME), _frame)


def _frame(match: regex.Match[str]) -> Span:
    text = match[0]
    if match.lastgroup:
        return Span(Kind.OPEN if match["opens"] else Kind.CLOSE, text, text, name='"', frame='"')
    if text in QUOTES + SINGLE_QUOTES:
        plain = '"' if text in QUOTES else "'"
        return delimiter(match, plain, plain)
    plain = _PLAIN[max(_OPENING.find(text), _CLOSING.find(text))]
    return Span(Kind.OPEN if text in _OPENING else Kind.CLOSE, text, text, name=plain, frame=plain)


def with_asides(line: Parsed, brackets: Container[str]) -> Parsed:
    """With one mark for each short stretch in these `brackets` that follows a word."""
    parts, spans = PLACE.split(line.text), iter(enumerate(line.spans))
    places, closes = PLACE.findall(line.text), {span.name: at for at, span in enumerate(line.spans)}
    text, kept = [parts[0]], []
    for first, span in spans:
        last, place = closes[span.name], places[first]
        if span.name and span.frame in brackets and first < last <= first + LONGEST_ASIDE:
            inner = "".join(places[at] + parts[at + 1] for at in range(first, last)) + HIDDEN
            may_move = not any(each.ordered for each in line.spans[first:last])
            if may_move and _BEFORE_ASIDE.search(parts[first]) and _ASIDE.fullmatch(inner):
                aside = Parsed(inner, [span, *(each for _, each in islice(spans, last - first))])
                given = put_back(inner, (each.text for each in aside.spans))
                span, first = Span(Kind.MARK, given, given, aside=aside), last
        text += [place, parts[first + 1]]
        kept.append(span)
    return Parsed("".join(text), kept)


def ending_of(text: str) -> tuple[int, int]:
    """Where its final punctuation is, before any closing marks. Without any, the very end."""
    found = _ENDING.search(text)
    return found.span("ending") if found and found["ending"] else (len(text), len(text))


def plain_marks(punctuation: str) -> str:
    """As English writes them."""
    return "".join(unicodedata.normalize("NFKC", punctuation).translate(_PLAIN_MARKS).split())
