"""Cuts a line that is too long for the model into parts that are not."""

import re
from collections.abc import Callable, Iterator, Sequence

from nmt.translate.limits import middle_cut
from nmt.translate.raw.glossary import Span

# Each pattern ends where a cut may fall.
SENTENCE_END = re.compile(r"""[.!?…؟।۔։።]["'”’“»«)\]]{0,3}\s|[。！？]++[”’」』）]{0,3}""")

ABBREVIATION = re.compile(r"(?:^|[\s.(])(?:\w|\d\d|Mrs?|Ms|Dr|Prof|St|Nr|No|vs)\.\s$")
NEXT_CHARACTER = re.compile(r"\s*(\S?)")


def split_line(
    line: str, start: int, spans: Sequence[Span], fits: Callable[[int, int], bool]
) -> Iterator[tuple[int, int]]:
    """The bounds of the parts of `line[start:]`, which hold all of it but the white space between them.

    Each sentence is a part. One that does not fit is halved, at punctuation or a space if it can be,
    until all its parts do. No cut falls inside a span.
    """
    inside_span = bytearray(len(line) + 1)
    for span in spans:
        inside_span[span.start + 1 : span.end] = b"\1" * (span.end - span.start - 1)
    ends = [cut for cut in _sentence_ends(line, start) if not inside_span[cut]]
    waiting = list(zip([start, *ends], [*ends, len(line)], strict=True))[::-1]
    while waiting:
        start, end = stripped(line, *waiting.pop())
        if start == end:
            continue
        cut = None if fits(start, end) else middle_cut(line, start, end, inside_span)
        if cut is None:
            yield start, end
        else:
            waiting += [(cut, end), (start, cut)]


def stripped(line: str, start: int, end: int) -> tuple[int, int]:
    text = line[start:end].lstrip()
    start = end - len(text)
    return start, start + len(text.rstrip())


def _sentence_ends(line: str, start: int) -> Iterator[int]:
    for match in SENTENCE_END.finditer(line, start):
        cut = match.end()
        following = NEXT_CHARACTER.match(line, cut)
        set_apart = line[match.start() - 1 : match.start()].isspace()  # as in tokenised, lower-case text
        goes_on = following is not None and following[1].islower()
        if set_apart or not (goes_on or ABBREVIATION.search(line, max(0, cut - 8), cut)):
            yield cut
