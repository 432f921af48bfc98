"""The files of `eval` and `score`: one side each, from any format that training reads."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from nmt.cli.streams import STANDARD_STREAM, is_stream, open_lines
from nmt.corpus.corpora import sides_at
from nmt.corpus.one_side import OneSide, Role
from nmt.formats.reader import ReadOptions, is_reversed
from nmt.text.directions import Direction
from nmt.text.languages import closeness, languages_of_files

if TYPE_CHECKING:
    from nmt.scoring.texts import Text

log = logging.getLogger(__name__)

Columns = tuple[int | str, int | str] | None


def open_sides(
    name: str, role: Role, encoding: str | None, langs: tuple[str, str], columns: Columns = None
) -> list[OneSide]:
    """Several only where a file holds several references or systems. A language that is unknown is blank."""
    given, encoding = encoding is not None, "utf-8" if encoding is None else encoding
    if name == STANDARD_STREAM:
        return [OneSide("standard input", open_lines(name, encoding))]
    usual = langs if any(langs) else None
    options = ReadOptions(encoding, columns=columns, usual_langs=usual, encoding_given=given, for_model=True)
    sides = sides_at(Path(name), replace(options, purpose="test"), role)
    if len(sides) == 1 and sides[0].name == str(Path(name)):
        sides[0].name = name
    return sides


class TextReader:
    """Reads whole files, each in the order of the first."""

    def __init__(self, encoding: str | None, langs: tuple[str, str], columns: Columns) -> None:
        self._options = encoding, langs, columns
        self._piped: dict[str, Text] = {}  # these can be read only once
        self._first: OneSide | None = None
        self.has_read_table = False

    def read(self, role: Role, names: list[str]) -> "list[Text]":
        from nmt.scoring.texts import Text

        texts = []
        for name in names:
            if name in self._piped:
                texts.append(self._piped[name])
                continue
            for side in open_sides(name, role, *self._options):
                self.has_read_table |= side.has_both
                self._first = self._first or side
                side.follow(self._first)
                texts.append(Text(side.name, list(side.lines)))
                report_reading(side, f"--{role}")
                if name == STANDARD_STREAM or is_stream(name):
                    self._piped[name] = texts[-1]
        return texts


def report_reading(side: OneSide, flag: str) -> None:
    """Once its lines have been read."""
    if side.layout:
        log.info(f"{flag} {side.name}: read as {side.layout}")
    for warning in side.remarks.messages():
        log.warning(warning)


def direction_of_files(
    model: str, source: str, target: str, to: str | None, tag: str | None
) -> Direction | None:
    """As asked, or by the names of the two files. None if it takes their text to tell."""
    from nmt.storage.model_folder import StoredModel
    from nmt.translate.direction_choice import DirectionChooser

    chooser = DirectionChooser(stored := StoredModel(model))
    if asked := chooser.asked(to, tag):
        return asked
    named = languages_of_files(Path(source), Path(target))
    return next((each for each in stored.directions() if named and closeness(named[1], each.target)), None)


def warn_if_backwards(source: str, target: str, langs: tuple[str, str]) -> None:
    """By the names of two files, for a model of these languages."""
    if (named := languages_of_files(Path(source), Path(target))) and is_reversed(langs, named):
        log.warning(
            f"{source} and {target} seem to be {named[0]} to {named[1]}, "
            f"but the model translates {langs[0]} to {langs[1]}"
        )
