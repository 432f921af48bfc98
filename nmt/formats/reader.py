"""What a reader is asked, and what it gives."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from operator import itemgetter
from typing import Any, NamedTuple

from nmt.errors import UsageError
from nmt.formats.set_names import Purpose
from nmt.system.extras import needs_extra
from nmt.text.languages import closeness
from nmt.text.lines import InputFile

Pair = tuple[str, str]
Numbered = tuple[int, Pair]  # with its line, or its row or record where the format has no lines; from 1
LeftOut = Callable[[int, str, Sequence[str]], None]  # takes a row's line, the reason, and its cells

LOOK_AHEAD = 1000  # the rows or records from which a file's layout is decided
UNKNOWN_LANGS = ("src", "tgt")
RANGE = "<range>"  # stands for a verse whose text is part of the one before


class TableRow(NamedTuple):
    line: int
    cells: list[str]  # without the blank ones at the end
    is_split: bool  # it had a separator, if only before a blank cell


class LacksLanguages(UsageError):
    """The file is sound, but holds other languages than those that were asked for."""


class NotParallel(UsageError):
    """The file is sound, but holds no pairs. Unlike a damaged one, it may lie in a folder of corpora."""


@dataclass(frozen=True)
class ReadOptions:
    """What the user asked of one corpus."""

    encoding: str = "utf-8"
    langs: Pair | None = None
    columns: tuple[int | str, int | str] | None = None  # counted from 1; `1,3` joins two
    usual_langs: Pair | None = None  # the first corpus's; used if this one has them too. One may be blank.
    terms: bool = False  # a glossary: it may have `#` comments, and notes after a row's two cells
    left_out: LeftOut | None = None  # is told of each row that gives no pair
    encoding_given: bool = False  # so even the default overrides the one that a file declares
    for_model: bool = False  # the languages are a model's, and no flag can settle a doubt
    purpose: Purpose | None = None  # of the sheets or rows that are named for a set, only its own are read
    keeps_mt: bool = True  # units that are marked as machine translations
    keeps_dates: bool = False  # in the remarks
    side: int | None = None  # only this one is wanted, so the file need not have another
    side_names: tuple[str, ...] = ()  # what else its column may be called
    is_stored: bool = False  # a run has been trained on this text, and its fingerprint checks the reading

    @property
    def wanted(self) -> Pair | None:
        return self.langs or self.usual_langs

    @property
    def overrides_encoding(self) -> bool:
        return self.encoding_given or self.encoding != ReadOptions.encoding

    @property
    def by_machine(self) -> str:
        return "a machine translation" + ("" if self.for_model else " (see --keep-mt)")

    def doubt(
        self, remarks: "Remarks", problem: str, advice: str, kind: type[Exception] = UsageError
    ) -> None:
        """Refuses the likeliest reading, unless a stored run has been trained on it."""
        if not self.is_stored:
            raise kind(f"{problem}; {advice}")
        remarks.doubts.append(f"{problem}; the run's likeliest reading is kept")


@dataclass
class Remarks:
    """What the user must be told about a file. Complete once all of it has been read."""

    name: str = ""
    left_out: LeftOut | None = None
    doubts: list[str] = field(default_factory=list)
    counted: dict[str, list[int]] = field(default_factory=dict)  # the first line, and how many
    ragged: list[int] = field(default_factory=list)  # the lines of a table's rows that have too many cells
    sets: dict[Purpose, list[Pair]] = field(default_factory=dict)  # the rows that are not for training
    dates: dict[tuple[int, str], str] = field(default_factory=dict)  # by a text's line and itself; they sort

    def count(self, line: int, what: str, number: int = 1) -> None:
        self.counted.setdefault(what, [line, 0])[1] += number

    def leave_out(self, line: int, reason: str, cells: Sequence[str]) -> None:
        self.count(line, f"left out as {reason}")
        if self.left_out:
            self.left_out(line, reason, cells)

    def messages(self) -> list[str]:
        counts = self.counted.items()
        return self.doubts + [
            f"{self.name}, line {line}: {what} ({count:,} in all)" for what, (line, count) in counts
        ]


@dataclass
class ParallelText:
    """An opened corpus. A missing side is an empty string."""

    rows: Iterator[Numbered]
    langs: Pair | None  # as far as the files tell
    layout: str  # how they are being read, for the log
    remarks: Remarks = field(default_factory=Remarks)
    header: TableRow | None = None
    is_one_side: bool = False  # only one was wanted and picked, and it stands on both sides of each pair
    is_directed: bool = True  # false where only the order of the columns tells the source

    @property
    def pairs(self) -> Iterator[Pair]:
        return map(itemgetter(1), self.rows)

    @property
    def ragged(self) -> list[int]:
        return self.remarks.ragged

    @property
    def warnings(self) -> list[str]:
        """For the user; complete once all has been read."""
        return self.remarks.messages()


def best_match(wanted: str, names: Iterable[str]) -> str | None:
    best = max(names, key=lambda name: closeness(wanted, name), default=None)
    return best if wanted and best is not None and closeness(wanted, best) else None


def find_both(wanted: Pair | None, names: Sequence[str]) -> Pair | None:
    """The closer match is made first: `en` must not take the `en-GB` that the other side asks for."""
    if wanted is None:
        return None
    fits = [max((closeness(language, name) for name in names), default=0) for language in wanted]
    turn = -1 if fits[1] > fits[0] else 1
    first = best_match(wanted[::turn][0], names)
    second = best_match(wanted[::turn][1], [name for name in names if name != first])
    if first is None or second is None:
        return None
    return (first, second) if turn == 1 else (second, first)


def is_reversed(wanted: Pair | None, langs: Pair | None) -> bool:
    """Whether more of the wanted languages are on the other side than on their own."""
    if not wanted or not langs:
        return False
    straight, crossed = (
        sum(closeness(one, other) for one, other in zip(wanted, order, strict=True) if one)
        for order in (langs, langs[::-1])
    )
    return crossed > straight


def excerpt(text: str, length: int = 50) -> str:
    return repr(text if len(text) <= length else text[:length] + "...")


def import_extra(module: str, path: InputFile) -> Any:
    """A library of the `tables` extra, which is imported only for a file that needs it."""
    try:
        return import_module(module)
    except ImportError:
        raise UsageError(needs_extra(f"reading {path}", "tables") + ". Or save the file as CSV") from None
