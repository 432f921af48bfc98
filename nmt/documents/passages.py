"""Cuts a document's pieces into stretches of whole sentences, and has them all translated at once."""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from nmt.documents.formats import DocumentJob, Doubt
from nmt.documents.inline import Code, Piece, Role, TaggedLine, Wording, plain_text
from nmt.documents.wrapping import running_on
from nmt.errors import UsageError
from nmt.text.lines import MAX_LINE
from nmt.text.words import LETTER
from nmt.translate.results import Origin

log = logging.getLogger(__name__)

Passage = Sequence[Piece]
LineOf = Callable[[int, Piece], int | None]  # in the document, from a passage's number and a piece of it
QUOTED = 40  # characters of a doubtful passage
_ENDS = (Role.OPEN, Role.CLOSE)


class Change(NamedTuple):
    """New pieces for those of a passage from `first` up to `last`."""

    first: int
    last: int
    pieces: list[Piece]


class PassageResult(NamedTuple):
    changes: list[Change]
    doubts: list[Doubt]
    origins: list[Origin]


def translate_passages(
    passages: Sequence[Passage], job: DocumentJob, line_of: LineOf = lambda *_: None
) -> list[PassageResult]:
    """Text that comes back as it went is no change, and so keeps its spelling and layout."""
    units = [
        (number, first, last, TaggedLine(passage[first:last]))
        for number, passage in enumerate(passages)
        for first, last in _spans(passage)
    ]
    answers = _answers([tagged.line for *_, tagged in units], job)
    review, results, changed = job.review, [PassageResult([], [], []) for _ in passages], []
    for number, first, last, tagged in units:
        result, pieces = results[number], passages[number][first:last]
        if warnings := review.warnings.get(tagged.line):
            doubt = Doubt(line_of(number, pieces[0]), " ".join(plain_text(pieces).split())[:QUOTED], warnings)
            review.doubts.append(doubt)
            result.doubts.append(doubt)
        if origin := review.origins.get(tagged.line):
            review.counts[origin] += 1
            result.origins.append(origin)
        if answers[tagged.line] != tagged.line:
            changed.append((result, first, last, tagged, tagged.read(answers[tagged.line])))
    review.is_changed |= bool(changed)
    if broken := [tagged for *_, tagged, new in changed if new is None]:
        log.warning(
            f"{job.name}: {len(broken):,} of the passages had to be translated in parts, "
            f"between their tags; the first is {' '.join(broken[0].stretches())[:60]!r}"
        )
        answers = _answers([stretch for tagged in broken for stretch in tagged.stretches()], job)
    for result, first, last, tagged, new in changed:
        result.changes.append(Change(first, last, new or tagged.read_stretches(answers)))
    return results


def _answers(lines: Sequence[str], job: DocumentJob) -> dict[str, str]:
    lines = list(dict.fromkeys(lines))
    if long := next((line for line in lines if len(line) > MAX_LINE), None):
        raise UsageError(
            f"{job.name}: the paragraph {long[:30]!r}... is longer than the limit of {MAX_LINE:,} characters"
        )
    return dict(zip(lines, job.translate(lines) if lines else [], strict=True))


def _spans(passage: Passage) -> Iterator[tuple[int, int]]:
    spans = [(0, len(passage))]
    for find_cuts in (partial(_places, Role.BOUNDARY), _last_lines, _between_labels):
        spans = [part for span in spans for part in _parts(passage, *span, find_cuts(passage[slice(*span)]))]
    return (_trimmed(passage, *span) for span in spans)


def _parts(passage: Passage, first: int, last: int, cuts: list[int]) -> Iterator[tuple[int, int]]:
    """Those that have a letter."""
    for before, after in pairwise([-1, *cuts, last - first]):
        if any(map(_has_letter, passage[first + before + 1 : first + after])):
            yield first + before + 1, first + after


def _has_letter(piece: Piece) -> bool:
    return isinstance(piece, Wording) and LETTER.search(piece.text) is not None


def _places(role: Role, pieces: Passage) -> list[int]:
    return [at for at, piece in enumerate(pieces) if isinstance(piece, Code) and piece.role == role]


def _last_lines(pieces: Passage) -> list[int]:
    """The line breaks that no sentence runs across."""
    breaks = _places(Role.LINE_BREAK, pieces)
    if not breaks:
        return []
    texts = [p.text if isinstance(p, Wording) else "X" if p.role == Role.WORD else "" for p in pieces]
    lines = ["".join(texts[start + 1 : end]) for start, end in pairwise([-1, *breaks, len(pieces)])]
    return [at for at, runs_on in zip(breaks, running_on(lines), strict=True) if not runs_on]


def _between_labels(pieces: Passage) -> list[int]:
    """Links with no word between them are a menu. Elsewhere, only glued labels are parted."""
    ends, depth = [], 0
    for at, piece in enumerate(pieces):
        if _has_letter(piece) and not depth:
            return _glued_labels(pieces)
        if isinstance(piece, Code) and piece.role in _ENDS and (piece.opener or piece).is_link:
            depth = max(depth + (1 if piece.role == Role.OPEN else -1), 0)
            ends.append(at)
    return ends if len(ends) > 2 else _glued_labels(pieces)


def _glued_labels(pieces: Passage) -> list[int]:
    """Where elements meet as in `HomeAbout`."""
    cuts, letter = [], ""
    codes: list[Code] = []  # since that letter
    for at, piece in enumerate(pieces):
        if isinstance(piece, Wording):
            is_apart = codes and codes[0].opener and (codes[0].opener.is_link or codes[-1].role == Role.OPEN)
            if is_apart and (letter.islower() or letter.isdecimal()) and piece.text[:1].isupper():
                cuts.append(at - 1)
            letter, codes = piece.text[-1:], []
        elif piece.role in _ENDS:
            codes.append(piece)
        else:
            letter = ""
    return cuts


def _trimmed(passage: Passage, first: int, last: int) -> tuple[int, int]:
    """Without what has no bearing on the text. A memory then knows a sentence that is all in bold."""
    places = {piece: at for at, piece in enumerate(passage[first:last], first) if isinstance(piece, Code)}
    partners = {places[code.opener]: at for code, at in places.items() if code.opener in places}
    partners |= {close: opener for opener, close in partners.items()}
    solid = [at for at in range(first, last) if _is_solid(passage[at])]
    first, last = solid[0], solid[-1] + 1
    # A pair with one end inside comes in whole, and with it those that it holds.
    reach = [partners[at] for at in range(first, last) if at in partners]
    return min([first, *reach]), max([last - 1, *reach]) + 1


def _is_solid(piece: Piece) -> bool:
    return bool(piece.text.strip()) if isinstance(piece, Wording) else piece.role in (Role.WORD, Role.SCRIPT)
