"""A sound corpus from the demo's grammar, ways to damage it, and `nmt clean` on it."""

import csv
from pathlib import Path
from typing import NamedTuple

from nmt.cli.main import main
from nmt.corpus.synthetic import distinct_pairs
from tests.data.helpers import pairs_of, two_files

SOUND = list(distinct_pairs(600))
# Model-written.
FINNISH = [
    "Kirjasto avautuu huomenna vasta yhdeksältä, joten kävelemme ensin rantaan.",
    "Syksyllä järven yllä näkyy usein paksua sumua aikaisin aamulla.",
    "Pöydällä oli kylmää kahvia, ruisleipää ja eilinen sanomalehti.",
    "Juna pysähtyy pienellä asemalla vain kaksi kertaa päivässä.",
]
RUSSIAN = [
    "Завтра библиотека откроется только в девять часов.",
    "Осенью над озером часто стоит густой туман.",
    "Поезд останавливается здесь два раза в день.",
]


class Cleaned(NamedTuple):
    kept: list[tuple[str, str]]
    rejected: list[dict[str, str]]

    @property
    def reasons(self) -> dict[int, str]:
        return {int(row["line"]): row["reason"] for row in self.rejected}


def clean(folder: Path, pairs, *flags) -> Cleaned:
    return clean_files(folder, "--train", *two_files(folder, pairs)["files"], *flags)


def clean_files(folder: Path, *words) -> Cleaned:
    kept, rejected = folder / "kept.tsv", folder / "rejected.tsv"
    assert main(["clean", *map(str, words), "--force", "-o", str(kept), "--rejected", str(rejected)]) == 0
    with rejected.open(encoding="utf-8-sig", newline="") as file:
        return Cleaned(pairs_of(str(kept)), list(csv.DictReader(file, delimiter="\t")))


def changed(changes: dict[int, tuple[str, str]], pairs=SOUND) -> list[tuple[str, str]]:
    """By line number."""
    return [changes.get(line, pair) for line, pair in enumerate(pairs, 1)]


def without(lines, pairs=SOUND) -> list[tuple[str, str]]:
    return [pair for line, pair in enumerate(pairs, 1) if line not in lines]


def source(line: int) -> str:
    return SOUND[line - 1][0]


def target(line: int) -> str:
    return SOUND[line - 1][1]


def slipped(first: int, last: int, by: int = 1) -> list[tuple[str, str]]:
    """The targets lack `by` lines from `first` on, and have as many of their own up to `last`."""
    targets = [pair[1] for pair in SOUND]
    targets[first - 1 : last] = [*targets[first - 1 + by : last], *["Ja."] * by]
    return list(zip((pair[0] for pair in SOUND), targets, strict=True))
