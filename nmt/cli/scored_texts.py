"""The files of `eval` and `score`: one side each, from any format that training reads."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from nmt.cli.streams import STANDARD_STREAM, open_lines
from nmt.corpus.corpora import sides_at
from nmt.corpus.one_side import OneSide, Role
from nmt.formats.reader import ReadOptions, is_reversed
from nmt.text.directions import Direction
from nmt.text.languages import closeness, languages_of_files

if TYPE_CHECKING:
    from nmt.storage.model_folder import TrainedModel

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


def report_reading(side: OneSide, flag: str) -> None:
    """Once its lines have been read."""
    if side.layout:
        log.info(f"{flag} {side.name}: read as {side.layout}")
    for warning in side.remarks.messages():
        log.warning(warning)


def direction_of_files(
    model: "TrainedModel", source: str, target: str, to: str | None, tag: str | None, lang: str | None = None
) -> tuple[Direction | None, tuple[str, str]]:
    """As asked or by the files' names, or None if it takes their text to tell; and the languages to read.

    `lang` takes the place of the model's target language.
    """
    from nmt.translate.direction_choice import DirectionChooser

    asked, named = DirectionChooser(model).asked(to, tag), languages_of_files(Path(source), Path(target))
    if named and not asked:
        asked = next((each for each in model.directions() if closeness(named[1], each.target)), None)
    own = asked.langs if asked else model.card.langs
    langs = own[0], lang or own[1]
    if named and is_reversed(langs, named):
        log.warning(
            f"{source} and {target} seem to be {named[0]} to {named[1]}, "
            f"but the model translates {langs[0]} to {langs[1]}"
        )
    return asked, langs
