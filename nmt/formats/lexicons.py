"""Lexicons whose headword ends at the first space, as in CMUdict, Kaldi's and MUSE's dictionaries."""

import re
from collections.abc import Iterable, Iterator, Sequence

from nmt.formats.reader import TableRow
from nmt.text.units import LineShape, shape_of

SUFFIXES = (".dict", ".lex", ".lexicon")
_COMMENT = re.compile(r";;;|# ")


def is_lexicon(head: Sequence[str], suffix: str) -> bool:
    """By its name, or since what follows each headword is set off, is one word, or is a row of symbols."""
    if suffix in SUFFIXES:
        return True
    rows = list(lexicon_rows(head))
    rests = [row.cells[1].strip() for row in rows if row.is_split]
    if len(rests) < max(0.98 * len(rows), 3):
        return False
    are_set_off = all("  " in head[row.line - 1].strip() for row in rows)
    are_words = not any(" " in rest or rest[-1] in ".?!" for rest in rests)
    return are_set_off or are_words or shape_of(rests) is LineShape.SYMBOLS


def lexicon_rows(lines: Iterable[str]) -> Iterator[TableRow]:
    """Without comments, and without the number of a word's second pronunciation."""
    for number, line in enumerate(lines, 1):
        if line.strip() and not _COMMENT.match(line):
            word, *rest = line.split(maxsplit=1)
            cells = [re.sub(r"(?<=.)\(\d+\)$", "", word), *(each.partition(" # ")[0] for each in rest)]
            yield TableRow(number, cells, bool(rest))
