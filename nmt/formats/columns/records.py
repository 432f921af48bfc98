"""Pairs from a stream of records, each of which holds texts by field or by language."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice

from nmt.errors import UsageError
from nmt.formats.columns.content import has_letters
from nmt.formats.columns.header import MAX_COLUMNS
from nmt.formats.columns.names import langs_of
from nmt.formats.columns.rows import picked
from nmt.formats.columns.selection import SideChoice, choose_sides
from nmt.formats.reader import (
    LOOK_AHEAD,
    NotParallel,
    ParallelText,
    ReadOptions,
    Remarks,
    best_match,
    find_both,
)
from nmt.text.languages import Closeness, closeness, language_of, plain_tag
from nmt.text.lines import InputFile

TextRecord = tuple[int, Mapping[str, str]]  # with its line


def pick_from_records(
    records: Iterator[TextRecord],
    path: InputFile,
    options: ReadOptions,
    remarks: Remarks,
    kind: str,
    by_language: bool = False,
) -> ParallelText:
    """`by_language` is for a format whose records hold nothing but texts, the source's first."""
    head = list(islice(records, LOOK_AHEAD))
    if not head:
        raise NotParallel("; ".join([f"{path} holds no sentence pairs", *remarks.messages()]))
    names, choice = _choose([record for _, record in head], path, options, remarks, by_language)
    fields = {at: names[at] for at in chain(*choice.groups, choice.code_columns or ())}
    if choice.set_column is not None:
        fields[choice.set_column] = names[choice.set_column]
    chosen = tuple(names[at] for at in choice.columns)
    # Asked for `en`, take every kind of English, whichever the first records happen to have.
    if options.langs and find_both(options.langs, chosen) == chosen and all(map(plain_tag, chosen)):
        fields.update(zip(choice.columns, options.langs, strict=True))
    rows = ((line, _cells(record, fields)) for line, record in chain(head, records))
    text = picked(rows, choice, options, f"{kind}, {choice.described(names.__getitem__)}", remarks)
    text.is_directed |= by_language
    return text


def _choose(
    head: Sequence[Mapping[str, str]], path: InputFile, options: ReadOptions, remarks: Remarks, all_text: bool
) -> tuple[Sequence[str], SideChoice]:
    """The names of the fields, and the choice among them."""
    names = _distinct_names(head, path)
    if len(names) < (2 if options.side is None else 1):
        raise NotParallel(f"{path} has text in {f'only one field, {names[0][:40]}' if names else 'no field'}")
    may_come_later = len(head) == LOOK_AHEAD and sum(map(bool, map(plain_tag, names))) >= 2
    if options.langs and not options.columns and may_come_later and not find_both(options.langs, names):
        return options.langs, SideChoice((0, 1), langs_of(options.langs))
    folded = [{name.strip().casefold(): text for name, text in record.items()} for record in head]
    cells = [[record.get(name.strip().casefold(), "") for record in folded] for name in names]
    return names, choose_sides(path, options, remarks, names, cells, all_text)


def _cells(record: Mapping[str, str], fields: Mapping[int, str]) -> dict[int, str]:
    return {
        at: record[name] if name in record else _text(record, name, fields) for at, name in fields.items()
    }


def _text(record: Mapping[str, str], name: str, fields: Mapping[int, str]) -> str:
    """Under another spelling of `name`, unless that is another field's, or only mentions the language."""
    others = [other for other in fields.values() if other != name]
    keys = [key for key in record if all(closeness(other, key) < Closeness.SAME for other in others)]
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
    if len(names) > MAX_COLUMNS:
        raise UsageError(f"{path} has {len(names):,} fields, and the limit is {MAX_COLUMNS:,}")
    return list(names.values())
