"""Books of the Bible in USFM, as verses without their notes, headings and markers."""

import re

from nmt.errors import UsageError
from nmt.formats.reader import RANGE
from nmt.text.lines import InputFile, read_text

LONGEST_RANGE = 200  # verses
_NOTE = re.compile(
    r"(?s)\\\+?(f|fe|ef|x|ex|fig|rq|va|vp|ca|cat|fm)\s.{0,5000}?\\\+?\1\*|\\esb\s.{0,20000}?\\esbe"
)
# Titles, headings, introductions and remarks, up to the next paragraph or verse.
_HEADING = re.compile(
    r"\\(?:m?s|mte?|m?r|sr|sp|sd|d|h|toca?|cl|cp|cd|qa|qd|rem|sts|lit|restore|i(?!d\b|t\b)[a-z]+)\d?(?![\w*-])"
    r"(?:[^\\]|\\(?![vc]\s|(?:[pmqb]|p[icmor]|mi|nb|li|q[rcm]|tr|id)\d?\b))*"
)
_PLACE = re.compile(r"\\(id|c|v)\s+([^\s\\]+)")
_NUMBERS = re.compile(r"(\d{1,4})[a-z]?(?:\u200f?[-–,](\d{1,4})[a-z]?)?")
# A word's attributes, the end of a span or a milestone, and any other marker with the space that ends it.
_MARKER = re.compile(r"\s?\|[^\\]*|\\\+?[\w-]*\*|(?P<gap>\\(?:[pmqb]|li|t[chr]+)\d?\b|//)|\\\+?[\w-]+\s?")

Verse = tuple[str, str, int]  # book, chapter, number


def read_verses(path: InputFile, encoding: str) -> dict[Verse, str]:
    """A verse that is told with the one before it is `RANGE`."""
    text = _HEADING.sub(_line_ends, _NOTE.sub(_line_ends, read_text(path, encoding)))
    places, book, chapter, verses = list(_PLACE.finditer(text)), "", "", dict[Verse, str]()
    for place, end in zip(places, [*(each.start() for each in places[1:]), len(text)], strict=False):
        if place[1] != "v":
            book, chapter = (place[2].upper(), "") if place[1] == "id" else (book, place[2].lstrip("0"))
            continue
        numbers = _NUMBERS.match(place[2])
        first, last = (int(numbers[1]), int(numbers[2] or numbers[1])) if numbers else (0, -1)
        if not 0 <= last - first <= LONGEST_RANGE:
            line = text.count("\n", 0, place.start()) + 1
            raise UsageError(f"{path}, line {line}: {place[2]!r:.20} is no verse's number, as 3 or 3-4 is")
        words = _MARKER.sub(lambda found: " " * bool(found["gap"]), text[place.end() : end]).replace("~", " ")
        earlier = verses.get((book, chapter, first), "").removeprefix(RANGE)  # as 3a before 3b
        verses[book, chapter, first] = " ".join([*earlier.split(), *words.split()])
        verses |= {(book, chapter, number): RANGE for number in range(first + 1, last + 1)}
    return verses


def _line_ends(found: re.Match[str]) -> str:
    """So that a message can name its line."""
    return "\n" * found[0].count("\n")
