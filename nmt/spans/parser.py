"""The one parser of lines, for translation, training text and documents."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from html.entities import html5

import regex

from nmt.spans import patterns
from nmt.spans.kinds import LITERALS, Found, Kind, Parsed, Span
from nmt.text.words import HIDDEN, SHOWN

LONGEST_LABEL = 8  # words; in a longer line, only & before a word is an access key
_CASED, _AFTER_LETTER = regex.compile(r"\p{Cased}"), regex.compile(r"(?<=(?<![\\%$])\p{Cased})")
_ENDS_WORDS, _STARTS_WORDS = (
    regex.compile(rf"[\w.,!?…;)\]}}%{SHOWN}\0]"),
    regex.compile(rf"[\w(\[{{%$¿¡{SHOWN}\0]"),
)
_TAG_AS_WORD = regex.compile(r"(?<=\w )<[A-Za-z]+>(?![\w<])")
_SILENT = ("comment", "entity", "emoticon")

Finder = Callable[[str, int, int], Iterable[Found]]  # a line, and the stretch of it to look in


def parse(line: str, finders: Sequence[Finder]) -> Parsed:
    parts, spans, read = [], [], 0
    for start, end, span in find(line, finders):
        parts += [line[read:start], SHOWN if span.kind in LITERALS else HIDDEN]
        spans.append(span)
        read = end
    return Parsed("".join([*parts, line[read:]]), spans)


def find(line: str, finders: Sequence[Finder]) -> list[Found]:
    """Each finder looks only in what those before it have left."""
    found = list(_found(line, 0, len(line), finders))
    return found and _paired(found, line)


def _found(line: str, start: int, end: int, finders: Sequence[Finder]) -> Iterator[Found]:
    if start == end or not finders:
        return
    for found in finders[0](line, start, end):
        yield from _found(line, start, found.start, finders[1:])
        yield found
        start = found.end
    yield from _found(line, start, end, finders[1:])


def _paired(found: list[Found], line: str) -> list[Found]:
    """Gives each pair a name of its own. Of two that overlap, the second has two lone ends."""
    spans, partnered = [each.span for each in found], set()
    opened: list[int] = []
    by_name: dict[str, list[int]] = defaultdict(list)
    for at, span in enumerate(spans):
        if span.kind in (Kind.CLOSE, Kind.EITHER) and by_name[span.name]:
            first, name = by_name[span.name][-1], f"{span.name}{at}"
            while opened and opened[-1] >= first:
                by_name[spans[opened.pop()].name].pop()
            spans[first] = spans[first]._replace(kind=Kind.OPEN, name=name, frame=span.frame)
            spans[at] = span._replace(kind=Kind.CLOSE, name=name)
            partnered |= {first, at}
        elif span.kind in (Kind.OPEN, Kind.EITHER):
            opened.append(at)
            by_name[span.name].append(at)
    settled = (
        span if at in partnered else _alone(span, line, found[at].start) for at, span in enumerate(spans)
    )
    return [each._replace(span=span) for each, span in zip(found, settled, strict=True) if span]


def _alone(span: Span, line: str, start: int) -> Span | None:
    if span.kind not in (Kind.OPEN, Kind.CLOSE, Kind.EITHER):
        return span
    if span.frame == "'":
        return None  # an apostrophe
    if _TAG_AS_WORD.match(line, start):  # as in "the <html> element"
        return Span(Kind.PLACEHOLDER, span.text, span.text)
    return span._replace(kind=Kind.CLOSE if span.kind == Kind.CLOSE else Kind.OPEN, name="")


def finder(pattern: regex.Pattern[str], read: Callable[[regex.Match[str]], Span | None]) -> Finder:
    def find_in(line: str, start: int, end: int) -> Iterator[Found]:
        for match in pattern.finditer(line, start, end):
            if match[0] and (span := read(match)):
                yield Found(*match.span(), span)

    return find_in


def placeholder(match: regex.Match[str], ordered: bool = False) -> Span:
    """One that is part of a word, such as a plural's ending, cannot have a word as its stand-in."""
    is_glued = _AFTER_LETTER.match(match.string, match.start()) or _CASED.match(match.string, match.end())
    return Span(Kind.MARK if is_glued else Kind.PLACEHOLDER, match[0], match[0], ordered=ordered)


def delimiter(match: regex.Match[str], name: str, frame: str = "") -> Span:
    """A mark that is the same at both ends of its pair. It opens the words that it touches."""
    line, (start, end) = match.string, match.span()
    before, after = line[max(start - 1, 0) : start], line[end : end + 1]
    opens = bool(after.strip()) and not _ENDS_WORDS.match(before)
    closes = bool(before.strip()) and not _STARTS_WORDS.match(after)
    kind = Kind.EITHER if opens == closes else Kind.OPEN if opens else Kind.CLOSE
    return Span(kind, match[0], match[0], name=name, frame=frame)


def markup(line: str, start: int, end: int) -> Iterator[Found]:
    """Tags, Markdown and reST, and the literals that a program reads: placeholders, addresses and code."""
    if not patterns.MAY_HAVE_MARKUP.search(line, start, end):
        return
    branches = "{" in line and any(each["branch"] for each in patterns.protected().finditer(line, start, end))
    is_short, has_one_mark = line.count(" ") < LONGEST_LABEL, line.count("_") + line.count("&") == 1
    for match in patterns.markup(branches).finditer(line, start, end):
        if not match["key"] or (has_one_mark and (is_short or " &" in f" {line}")):
            yield Found(*match.span(), _markup_span(match))


def _markup_span(match: regex.Match[str]) -> Span:
    text, name = match[0], (match["element"] or match["holder"] or "").lower()
    if match["key"]:
        return Span(Kind.KEY, text, match["key"], name=match["letter"])
    if match["branch"] or name in patterns.BLOCK_ELEMENTS:
        return Span(Kind.BREAK, text, text)
    if match["escape"] or name == "br":
        return Span(Kind.SPACER, text, text)
    if match["entity"] and text[1:-1].isalpha() and text[1:] not in html5:  # a document's own, for a word
        return placeholder(match)
    if match["emphasis"] or text == "&quot;":
        return delimiter(match, text)
    if any(match.group(*_SILENT)) or name in patterns.SILENT_ELEMENTS:
        return Span(Kind.MARK, text, text)
    if match["link"]:
        return Span(Kind.CLOSE if match["closes"] else Kind.OPEN, text, text, name="[")
    if name in ("bpt", "ept"):
        return Span(Kind.OPEN if name == "bpt" else Kind.CLOSE, text, text, name="bpt")
    if match["tag"] and not match["empty"]:
        return Span(Kind.CLOSE if match["closes"] else Kind.OPEN, text, text, name=f"<{name}>")
    return placeholder(match, ordered=bool(match["ordered"]))
