"""How much one search can take."""

import logging

from nmt.config.schema import MAX_PIECES
from nmt.errors import UsageError
from nmt.search.hypotheses import Pieces
from nmt.text.profile import TextProfile
from nmt.text.subwords import WORD_START, Subwords
from nmt.text.words import UNSPACED_CHARACTER

log = logging.getLogger(__name__)

MAX_TERMS, MAX_TERM_PIECES = 16, 128  # in one task, since the search keeps hypotheses for each
MAX_SPANS = 32  # in one sentence
MAX_WARNINGS = 10


def longest_part(longest_trained: int, profile: TextProfile) -> int:
    """In pieces. The halves of a word are no words, so one is cut only where no search could take it."""
    return MAX_PIECES - 1 if profile.of_words else min(longest_trained, MAX_PIECES - 1)


class LongLines:
    """Warns of the first few lines that are split, each once, though validation translates them often."""

    def __init__(self, longest: int) -> None:
        self.longest = min(longest, MAX_PIECES - 1)
        self._warned: set[tuple[int, int]] = set()

    def warn(self, number: int, pieces: int, parts: int) -> None:
        if len(self._warned) < MAX_WARNINGS and (number, pieces) not in self._warned:
            self._warned.add((number, pieces))
            last = "; further long lines are not reported" if len(self._warned) == MAX_WARNINGS else ""
            limit = "the model was trained on" if self.longest < MAX_PIECES - 1 else "a search takes"
            log.warning(
                f"line {number} has {pieces:,} pieces, and {limit} at most "
                f"{self.longest:,}: translating it in {parts:,} parts{last}"
            )


def prefix_ids(prefix: str, target: Subwords) -> list[int]:
    ids = target.encode_text([prefix.strip()])[0]
    if len(ids) >= MAX_PIECES:
        raise UsageError(f"--prefix is longer than the limit of {MAX_PIECES - 1:,} pieces")
    return ids


def term_ids(texts: list[str], target: Subwords) -> list[Pieces]:
    """In a script without spaces, a term does not start with one."""
    rows = target.encode_text(texts)
    for text, row in zip(texts, rows, strict=True):
        if UNSPACED_CHARACTER.match(text) and len(row) > 1 and target.piece(row[0]) == WORD_START:
            del row[0]
    return [tuple(row) for row in rows]
