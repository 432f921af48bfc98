"""Text with one private-use character for each tag, so that it can be cut and wrapped as a string."""

import re
from collections.abc import Callable, Sequence

from nmt.documents.formats import DocumentJob, Doubt
from nmt.documents.inline import Code, Piece, Role, Wording
from nmt.documents.passages import translate_passages
from nmt.documents.wrapping import CODE
from nmt.errors import UsageError
from nmt.translate.results import Origin

FIRST_CODE, MOST_CODES = 0xF0000, 0x20000
ANY_CODE = re.compile(f"([{CODE}])")


class CodeTable:
    def __init__(self, name: str, escape: Callable[[str], str] = str, line: int | None = None) -> None:
        self._name, self.escape, self.line = name, escape, line
        self.doubts: list[Doubt] = []  # of the texts that use it
        self.origins: list[Origin] = []
        self._codes: list[Code] = []
        self._markup: list[str] = []
        self.ordered: list[str] = []  # the characters that may not change places, such as those for %s

    def add(self, role: Role, markup: str, opener: str = "") -> str:
        """The character for it. `opener` is the character of the tag that it closes."""
        at = len(self._codes)
        if at == MOST_CODES:
            raise UsageError(f"{self._name} has more than the limit of {MOST_CODES:,} tags inside a text")
        self._codes.append(Code(role, at, at + 1, self[opener] if opener else None))
        self._markup.append(markup)
        return chr(FIRST_CODE + at)

    def __getitem__(self, character: str) -> Code:
        return self._codes[ord(character) - FIRST_CODE]

    def text(self, text: str) -> str:
        """Such characters of its own become marks."""
        return ANY_CODE.sub(lambda found: self.add(Role.MARK, found[0]), text)

    def pieces(self, text: str) -> list[Piece]:
        return [
            self[part] if at % 2 else Wording(part) for at, part in enumerate(ANY_CODE.split(text)) if part
        ]

    def joined(self, pieces: Sequence[Piece]) -> str:
        return "".join(
            self.text(piece.text) if isinstance(piece, Wording) else character_of(piece) for piece in pieces
        )

    def written(self, text: str) -> str:
        found = filter(set(self.ordered).__contains__, text)
        parts = enumerate(
            ANY_CODE.split(text.translate(dict(zip(map(ord, found), self.ordered, strict=False))))
        )
        return "".join(self._markup[self[part].start] if at % 2 else self.escape(part) for at, part in parts)


def character_of(code: Code) -> str:
    return chr(FIRST_CODE + code.start)


def translate_coded(texts: Sequence[tuple[str, CodeTable]], job: DocumentJob) -> list[str]:
    passages = [codes.pieces(text) for text, codes in texts]
    results = translate_passages(passages, job, lambda number, _: texts[number][1].line)
    for (_, codes), pieces, result in zip(texts, passages, results, strict=True):
        codes.doubts += result.doubts
        codes.origins += result.origins
        for first, last, new in reversed(result.changes):
            pieces[first:last] = _spaced_as(pieces[first:last], new)
    return [codes.joined(pieces) for (_, codes), pieces in zip(texts, passages, strict=True)]


def _spaced_as(old: list[Piece], new: list[Piece]) -> list[Piece]:
    """The translator is not given the spaces at a passage's ends."""
    first, last = (piece.text if isinstance(piece, Wording) else "" for piece in (old[0], old[-1]))
    return [Wording(first.removesuffix(first.lstrip())), *new, Wording(last.removeprefix(last.rstrip()))]
