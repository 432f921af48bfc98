"""One side's text from a file in any format: for two-file corpora, and for scoring."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal

from nmt.errors import UsageError
from nmt.formats import MESSAGES, check_format, format_of, read_parallel
from nmt.formats.columns.header import find_header, usual_width
from nmt.formats.columns.names import role_of
from nmt.formats.json_files import checked, holds_messages, json_items
from nmt.formats.messages.texts import texts_by_key
from nmt.formats.po import read_catalogue, target_language, texts_by_message
from nmt.formats.reader import LOOK_AHEAD, ReadOptions, Remarks, TableRow, excerpt
from nmt.formats.tables import OWN_HEADER, csv_records, split_rows
from nmt.formats.usfm import read_verses
from nmt.text.languages import bare_name, plain_tag, unpacked_name
from nmt.text.lines import InputFile, read_lines

Role = Literal["src", "ref", "hyp"]
ROLE_NAMES = {
    "src": (),
    "ref": ("ref", "reference"),
    "hyp": ("hyp", "hypothesis", "prediction", "mt", "output"),
}


@dataclass
class OneSide:
    name: str
    lines: Iterator[str]
    layout: str | None = None  # None for plain text
    remarks: Remarks = field(default_factory=Remarks)
    by_key: Mapping[Any, str] | None = None  # where the format names its segments
    has_both: bool = False  # the file holds another side too
    language: str = ""  # as the file itself names it

    def follow(self, first: "OneSide") -> None:
        """Puts the segments in the order of another file's, if the two name the same ones."""
        if self.by_key and first.by_key and self.by_key.keys() == first.by_key.keys():
            self.lines = iter([self.by_key[key] for key in first.by_key])


def open_side(path: InputFile, options: ReadOptions, role: Role | None = None) -> list[OneSide]:
    """Only WMT's files can give several: references, or systems. With no role, a file gives both sides."""
    if isinstance(path, Path) and not path.is_file():  # a pipe can be read only once
        return [_plain_lines(path, options)]
    name = format_of(path, may_be_text=True) or ("table" if options.columns else None)
    check_format(path, name)
    options = replace(options, side=role and int(role != "src"), side_names=ROLE_NAMES[role or "src"])
    if name in ("sgml", "wmt"):
        return _versions(path, options, role, name)
    if name == "subtitles":
        from nmt.formats.subtitles import read_cues

        return [OneSide(str(path), (cue.text for cue in read_cues(path, options.encoding)), "subtitles")]
    if name == "usfm":
        verses = read_verses(path, options.encoding)
        return [OneSide(str(path), iter(verses.values()), "USFM", by_key=verses)]
    if name == "po" and read_catalogue(path, options).is_keyed:
        return [catalogue_side(path, options)]
    if is_message_file(path, options):
        return [messages_side(path, options, Remarks(str(path)))]
    if name in (None, "xml"):
        doubt = f"{path} is XML of an unknown kind; it is read line by line, markup and all"
        return [replace(_plain_lines(path, options), remarks=Remarks(doubts=[doubt] if name else []))]
    # Each of these gives None for a file that holds both sides.
    read = {"table": _text_column, "json": _json_texts, "spreadsheet": _sheet_column}.get(name or "")
    return [read and read(path, options) or _of_both(path, options)]


def catalogue_side(path: InputFile, options: ReadOptions) -> OneSide:
    catalogue = read_catalogue(path, options)
    texts, language = texts_by_message(catalogue), target_language(catalogue, path)
    return OneSide(str(path), iter(texts.values()), "PO", by_key=texts, language=language)


def is_message_file(path: InputFile, options: ReadOptions) -> bool:
    name = format_of(path, may_be_text=True)
    return name in MESSAGES or (
        name == "json" and not options.columns and holds_messages(path, options.encoding)
    )


def messages_side(path: InputFile, options: ReadOptions, remarks: Remarks) -> OneSide:
    check_format(path, "messages")
    texts, language = texts_by_key(path, options, remarks)
    return OneSide(str(path), iter(texts.values()), "messages", remarks, texts, language=language)


def _plain_lines(path: InputFile, options: ReadOptions) -> OneSide:
    return OneSide(str(path), read_lines(path, options.encoding))


def _of_both(path: InputFile, options: ReadOptions) -> OneSide:
    text, side = read_parallel(path, options), options.side
    if side is None:
        return OneSide(str(path), chain.from_iterable(text.pairs), text.layout, text.remarks)
    first = list(islice(text.pairs, 1))
    has_both = not text.is_one_side

    def lines() -> Iterator[str]:
        yield from (pair[side].replace("\n", " ") for pair in chain(first, text.pairs))
        if text.ragged:  # the lines after it would be out of step
            raise UsageError(f"{path}, line {text.ragged[0]}: more cells than the other rows")

    if has_both and first and not text.is_directed and options.for_model:
        problem = f"{path} does not say which side is the {('source', 'target')[side]}"
        advice = f"give it a header, or `nmt eval` --columns 1 2 or 2 1 (it begins {excerpt(first[0][0])})"
        options.doubt(text.remarks, problem, advice)
    return OneSide(str(path), lines(), text.layout, text.remarks, has_both=has_both)


def _versions(path: InputFile, options: ReadOptions, role: Role | None, name: str) -> list[OneSide]:
    from nmt.formats.wmt import read_dataset, read_sgml, with_role

    versions = read_sgml(path, options) if name == "sgml" else read_dataset(path, options)
    if name == "wmt" and role:
        versions = with_role(versions, role, (options.wanted or ("", ""))[role != "src"], path)
    return [
        OneSide(
            f"{path} ({version.name!r})" if len(versions) > 1 else str(path),
            iter(version.segments.values()),
            "SGML" if name == "sgml" else f"WMT XML, {version.role} {version.language}".strip(),
            by_key=version.segments,
        )
        for version in versions
    ]


def _text_column(path: InputFile, options: ReadOptions) -> OneSide | None:
    """A file that is named as a table, but is one column or plain lines. None if it is a table."""
    head = list(islice(read_lines(path, options.encoding), LOOK_AHEAD))
    is_csv = unpacked_name(path).suffix.lower() == ".csv"
    rows: list[TableRow] = []
    if head and OWN_HEADER.fullmatch(head[0]):
        return None
    with suppress(UsageError):
        found, separator = split_rows(iter(head), path, is_csv)
        rows.extend(found)
    if rows and (is_csv or separator == "\t") and _is_table(rows, head, separator, options):
        return None
    is_quoted = any(line.startswith('"') for line in head)
    if is_csv and is_quoted and {row.is_split for row in rows} == {False}:
        records = csv_records(read_lines(path, options.encoding), ",", path, skips_spaces=False)
        texts = (",".join(cells).replace("\n", " ") for _, cells in records)
        return OneSide(str(path), texts, "one column of CSV")
    return _plain_lines(path, options)


def _is_table(rows: list[TableRow], lines: list[str], separator: str, options: ReadOptions) -> bool:
    """It has a header, or regular rows that are no prose, where a space follows each comma."""
    width, agreeing = usual_width(rows)
    is_regular = 10 * sum(row.is_split and len(row.cells) <= width for row in rows) >= 9 * len(rows)
    is_prose = separator != "\t" and all(
        line.count(separator) == line.count(f"{separator} ") for line in lines
    )
    return find_header(rows, options) is not None or bool(agreeing) and is_regular and not is_prose


def _sheet_column(path: InputFile, options: ReadOptions) -> OneSide | None:
    from nmt.formats.spreadsheets import read_sheets

    sheets = read_sheets(path, remarks := Remarks(str(path)))
    if len(sheets) != 1 or any(row.is_split for row in sheets[0].rows):
        return None
    texts = {row.line: row.cells[-1].replace("\n", " ") for row in sheets[0].rows}
    top = texts[first := min(texts)].strip()
    first += bool(not bare_name(top) or role_of(top) is not None and " " not in top or plain_tag(top))
    lines = (texts.get(line, "") for line in range(first, max(texts) + 1))
    return OneSide(str(path), lines, f"sheet {sheets[0].title!r} from row {first}", remarks)


def _json_texts(path: InputFile, options: ReadOptions) -> OneSide | None:
    """Plain strings, or what `nmt translate` writes."""
    items, kind = json_items(path, options.encoding)
    head = list(islice(items, 2))
    first = head[0][1] if head else None

    def text_of(line: int, item: object) -> str:
        with suppress(LookupError, TypeError):
            text = item if isinstance(first, str) else item["translations"][0]["text"]  # type: ignore[index]
            if isinstance(text, str):
                return checked(text, line, path).replace("\n", " ")
        raise UsageError(f"{path}, line {line}: holds no text where the first record does")

    if isinstance(first, str) or isinstance(first, dict) and isinstance(first.get("translations"), list):
        return OneSide(str(path), (text_of(*item) for item in chain(head, items)), kind)
    return None
