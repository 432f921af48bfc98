"""Takes the mark of an access key out of a label, and puts one in."""

import regex

from nmt.spans import parser
from nmt.spans.frames import ending_of
from nmt.spans.kinds import Kind, Span


def with_key(text: str, key: Span) -> str:
    """On the same letter if the text has it, and else on its first. Without any, as Chinese does it."""
    words = text
    for start, end, _ in parser.find(text, [parser.markup]):
        words = words[:start] + " " * (end - start) + words[end:]
    for pattern in (rf"(?i)\b{key.name}", f"(?i){key.name}", r"\p{Cased}"):
        if found := regex.search(pattern, words):
            return text[: found.start()] + key.target + text[found.start() :]
    end = ending_of(text)[0]
    return f"{text[:end]}({key.target}{key.name.upper()}){text[end:]}"


def without_key(text: str) -> tuple[str, Span | None]:
    keys = [each for each in parser.find(text, [parser.markup]) if each.span.kind == Kind.KEY]
    return (text[: keys[0].start] + text[keys[0].end :], keys[0].span) if keys else (text, None)
