"""Which column, field or language of a file is the source, and which the target."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path

from nmt.errors import UsageError
from nmt.text.languages import as_code, bare_name, closeness, language_of, languages_in_name

Pair = tuple[str, str]
Numbered = tuple[int, Pair]  # with its line, or its row or record where the format has no lines; from 1
LeftOut = Callable[[int, str, Sequence[str]], None]  # takes a row's line, the reason, and its cells

LOOK_AHEAD = 1000  # the rows or records from which a file's layout is decided
UNKNOWN_LANGS = ("src", "tgt")
SOURCE_NAMES = {"source", "src", "original", "input"}
TARGET_NAMES = {"target", "tgt", "trg", "translation", "translated", "output", "reference"}


@dataclass(frozen=True)
class ReadOptions:
    """What the user asked of one corpus."""

    encoding: str = "utf-8"
    langs: Pair | None = None
    columns: tuple[int, int] | None = None  # counted from 1
    usual_langs: Pair | None = None  # the first corpus's; used if this one has them too
    terms: bool = False  # a glossary: it may have `#` comments, and notes after a row's two cells
    left_out: LeftOut | None = None  # is told of each row that gives no pair


@dataclass
class RaggedRows:
    """Rows of a table that were left out because their cells do not line up with the others."""

    count: int = 0
    first_line: int = 0


@dataclass
class ParallelText:
    """An opened corpus. A missing side is an empty string."""

    rows: Iterator[Numbered]
    langs: Pair | None  # as far as the files tell
    layout: str  # how they are being read, for the log
    ragged: RaggedRows = field(default_factory=RaggedRows)
    header: tuple[int, list[str]] | None = None  # a table's, with its line
    warnings: list[str] = field(default_factory=list)  # for the user; complete once all has been read

    @property
    def pairs(self) -> Iterator[Pair]:
        return map(itemgetter(1), self.rows)

    def numbered(self) -> Iterator[Numbered]:
        """The same stream as `pairs`, each with where a user finds it."""
        return self.rows


def best_match(wanted: str, names: Iterable[str]) -> str | None:
    best = max(names, key=lambda name: closeness(wanted, name), default=None)
    return best if best is not None and closeness(wanted, best) else None


def find_both(wanted: Pair | None, names: Sequence[str]) -> Pair | None:
    if wanted is None:
        return None
    source = best_match(wanted[0], names)
    target = best_match(wanted[1], [name for name in names if name != source])
    return None if source is None or target is None else (source, target)


def is_side_name(name: str) -> bool:
    return bool(language_of(name)) or bare_name(name) in SOURCE_NAMES | TARGET_NAMES


def choose_names(names: Sequence[str], options: ReadOptions, path: Path) -> Pair:
    """The source's and the target's among the names of a file's text columns, fields or languages."""
    if found := find_both(options.langs or options.usual_langs, names):
        return found
    if not options.langs and (found := find_both(languages_in_name(path), names)):
        return found
    if len(names) > 2:  # then `id` is hardly Indonesian
        names = [name for name in names if name.casefold() != "id"]
    languages = [name for name in names if language_of(name)]
    sources = [name for name in names if bare_name(name) in SOURCE_NAMES]
    targets = [name for name in names if bare_name(name) in TARGET_NAMES]
    if len(languages) < 2 and len(sources) == len(targets) == 1:
        return sources[0], targets[0]
    listed = ", ".join(name[:40] for name in names[:50]) or "no text"
    if options.langs and (languages or len(names) != 2):
        raise UsageError(
            f"{path} lacks {' or '.join(options.langs)}; it has {listed}. Pick two with --langs or --columns"
        )
    for candidates in (languages, names):
        if len(candidates) == 2:
            return candidates[0], candidates[1]
    raise UsageError(f"{path} has {listed}; pick a source and a target with --langs SRC TGT")


def check_columns(columns: tuple[int, int], available: int, path: Path) -> tuple[int, int]:
    """`--columns` as indexes."""
    if columns[0] == columns[1]:
        raise UsageError(f"--columns names column {columns[0]} twice")
    if max(columns) > available:
        raise UsageError(f"--columns asks for column {max(columns)}, but {path} has only {available}")
    return columns[0] - 1, columns[1] - 1


def langs_of(names: Pair) -> Pair | None:
    """The languages of two columns, unless they are called `source` and `target` or the like."""
    if any(map(language_of, names)):
        return as_code(names[0]), as_code(names[1])
    return None


def pick_from_records(
    records: Iterator[tuple[int, Mapping[str, str]]], options: ReadOptions, path: Path, kind: str
) -> ParallelText:
    """Pairs from a stream of texts by name."""
    head = list(islice(records, LOOK_AHEAD))
    if not head:
        raise UsageError(f"{path} holds no sentence pairs")
    names = _distinct_names([record for _, record in head])
    if options.columns:
        first, second = check_columns(options.columns, len(names), path)
        chosen = names[first], names[second]
    elif options.langs and len(head) == LOOK_AHEAD and sum(map(bool, map(language_of, names))) >= 2:
        chosen = find_both(options.langs, names) or options.langs  # they may only appear further down
    else:
        chosen = choose_names(names, options, path)

    def text(record: Mapping[str, str], name: str, other: str) -> str:
        if name in record:
            return record[name]
        keys = [key for key in record if closeness(other, key) < 2]
        return record.get(best_match(name, keys) or "", "")

    # Asked for `en`, take every kind of English, whichever the first records happen to have.
    source, target = options.langs if options.langs and find_both(options.langs, chosen) == chosen else chosen
    rows = (
        (line, (text(record, source, target), text(record, target, source)))
        for line, record in chain(head, records)
    )
    return ParallelText(rows, langs_of(chosen), f"{kind}, {chosen[0]} to {chosen[1]}")


def _distinct_names(records: Sequence[Mapping[str, str]]) -> list[str]:
    """In the order of the first full record, without those that hold only numbers."""
    names: dict[str, str] = {}
    for record in sorted(records, key=lambda record: -sum(map(has_letters, record.values()))):
        for name, text in record.items():
            if has_letters(text):
                names.setdefault(name.strip().casefold(), name)
    return list(names.values())


def has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))
