"""Pairs from a stream of records, each of which holds texts by field or by language."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice

from nmt.errors import UsageError
from nmt.formats.columns.content import has_letters
from nmt.formats.columns.joined import joined
from nmt.formats.columns.selection import (
    Doubts,
    SideChoice,
    SideChooser,
    coded_langs,
    in_coded_direction,
    langs_of,
)
from nmt.formats.reader import (
    LOOK_AHEAD,
    Pair,
    ParallelText,
    ReadOptions,
    Remarks,
    best_match,
    find_both,
)
from nmt.text.languages import Closeness, closeness, language_of, plain_tag
from nmt.text.lines import InputFile

TextRecord = tuple[int, Mapping[str, str]]  # with its line
MAX_FIELDS = 1000


def pick_from_records(
    records: Iterator[TextRecord],
    path: InputFile,
    options: ReadOptions,
    remarks: Remarks,
    kind: str,
    doubts: Doubts = Doubts.STOP,
    by_language: bool = False,
) -> ParallelText:
    """`by_language` is for a format whose records hold nothing but texts, the source's first."""
    head = list(islice(records, LOOK_AHEAD))
    if not head:
        raise UsageError("; ".join([f"{path} holds no sentence pairs", *remarks.messages()]))
    names = _distinct_names([record for _, record in head], path)
    if len(names) < (2 if options.side is None else 1):
        raise UsageError(f"{path} has text in {f'only one field, {names[0][:40]}' if names else 'no field'}")
    may_come_later = len(head) == LOOK_AHEAD and sum(map(bool, map(plain_tag, names))) >= 2
    if options.langs and not options.columns and may_come_later and not find_both(options.langs, names):
        chosen, choice = options.langs, SideChoice((0, 1), langs_of(options.langs))
    else:
        folded = [{name.strip().casefold(): text for name, text in record.items()} for _, record in head]
        cells = [[record.get(name.strip().casefold(), "") for record in folded] for name in names]
        choice = SideChooser(path, options, remarks, doubts, names, cells, by_language).choose()
        chosen = names[choice.columns[0]], names[choice.columns[1]]

    if choice.joined:
        sources, targets = ([names[at] for at in group] for group in choice.joined)
        pairs = (
            (line, (_joined_fields(record, sources), _joined_fields(record, targets)))
            for line, record in chain(head, records)
        )
        return ParallelText(
            pairs, choice.langs, f"{kind}, {' and '.join(sources)} to {' and '.join(targets)}", remarks
        )

    # Asked for `en`, take every kind of English, whichever the first records happen to have.
    is_asked = options.langs and find_both(options.langs, chosen) == chosen and all(map(plain_tag, chosen))
    sides = options.langs if options.langs and is_asked else chosen
    layout = f"{kind}, {chosen[0]}" + (f" to {chosen[1]}" if chosen[0] != chosen[1] else "")
    if choice.code_columns:
        first, second = (names[at] for at in choice.code_columns)
        coded = (
            (line, _texts(record, sides), (record.get(first, ""), record.get(second, "")))
            for line, record in chain(head, records)
        )
        rows = in_coded_direction(coded, choice, options, remarks)
        return ParallelText(rows, coded_langs(choice, options), layout, remarks)
    rows = ((line, _texts(record, sides)) for line, record in chain(head, records))
    text = ParallelText(rows, choice.langs, layout, remarks, is_one_side=chosen[0] == chosen[1])
    text.is_directed = choice.is_directed or by_language
    return text


def _joined_fields(record: Mapping[str, str], names: Sequence[str]) -> str:
    return joined([_text(record, name, name) for name in names])


def _texts(record: Mapping[str, str], sides: Pair) -> Pair:
    source, target = sides
    if source in record and target in record:
        return record[source], record[target]
    return _text(record, source, target), _text(record, target, source)


def _text(record: Mapping[str, str], name: str, other: str) -> str:
    if name in record:
        return record[name]
    keys = [key for key in record if other == name or closeness(other, key) < Closeness.SAME]
    key = best_match(name, keys)
    is_note = key and language_of(name) and closeness(name, key) == Closeness.MENTIONED
    return record[key] if key and not is_note else ""


def _distinct_names(records: Sequence[Mapping[str, str]], path: InputFile) -> list[str]:
    """In the order of the first full record, without those that hold only numbers."""
    names: dict[str, str] = {}
    for record in sorted(records, key=lambda record: -sum(map(has_letters, record.values()))):
        for name, text in record.items():
            if has_letters(text):
                names.setdefault(name.strip().casefold(), name)
    if len(names) > MAX_FIELDS:
        raise UsageError(f"{path} has {len(names):,} fields, and the limit is {MAX_FIELDS:,}")
    return list(names.values())
