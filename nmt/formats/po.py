"""gettext's PO files."""

import gettext
import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from nmt.errors import UsageError
from nmt.formats.columns.content import Content, content_of
from nmt.formats.columns.selection import SideChoice, check_columns
from nmt.formats.reader import (
    LOOK_AHEAD,
    LacksLanguages,
    Numbered,
    ParallelText,
    ReadOptions,
    Remarks,
    best_match,
)
from nmt.text.languages import any_language_of, as_code, closeness, language_in_name, language_of
from nmt.text.lines import MAX_LINE, READ_SIZE, InputFile, open_bytes, read_text

SEVERAL = 3  # a count whose form is the plain plural in most languages
_ODD_BREAKS = re.compile("[\x0b\x0c\x1c-\x1e\x85\u2028\u2029]")  # polib would end a line at these
_KEYWORD = re.compile(r"^[ \t]*(?:#~ *)?msg", re.MULTILINE)
_BYTE_ESCAPES = re.compile(r"\\\\|((?:\\[23][0-7]{2}|\\x[89a-fA-F][0-9a-fA-F])+)")  # or a backslash's own
_SPACES = re.compile(r"[ \t\r\n]+")


def read_po(path: InputFile, options: ReadOptions) -> ParallelText:
    """A message with a plural gives two pairs. Fuzzy, empty and obsolete entries give none."""
    catalogue, remarks = _parse(path, options), Remarks(str(path), options.left_out)
    metadata = {key.lower(): value for key, value in catalogue.metadata.items()}
    rows = list(_rows(catalogue, _plural_rule(metadata.get("plural-forms", "")), remarks))
    if not rows:
        raise UsageError("; ".join([f"{path} holds no translated message", *remarks.messages()]))
    if len(rows) > 2 and content_of([pair[0] for _, pair in rows[:LOOK_AHEAD]]) is Content.KEYS:
        raise UsageError(
            f"{path} has keys for its msgids, such as {rows[0][1][0]!r:.50}, and so only one side"
        )
    folders = Path(str(path)).parts[-3:-1]
    by_place = folders[0] if folders[1:] == ("LC_MESSAGES",) else language_in_name(path) or ""
    target = next(filter(any_language_of, [metadata.get("language", "")]), None) or (
        by_place if language_of(by_place) else ""
    )
    choice = _direction(metadata.get("x-source-language", ""), as_code(target), path, options, remarks)
    if choice.columns == (1, 0):
        rows = [(line, (translation, message)) for line, (message, translation) in rows]
    layout = "PO, " + " to ".join(("msgid", "msgstr")[at] for at in choice.columns)
    return ParallelText(iter(rows), choice.langs, layout, remarks)


def _parse(path: InputFile, options: ReadOptions) -> Any:
    import polib

    encoding = options.encoding
    if not options.overrides_encoding:
        with open_bytes(path) as stream:
            encoding = polib.detect_encoding(stream.read(READ_SIZE))  # the one that its header declares
    text = _ODD_BREAKS.sub(" ", _with_bytes_decoded(read_text(path, encoding), encoding, path))
    starts = [0, *(keyword.start() for keyword in _KEYWORD.finditer(text)), len(text)]
    for start, end in pairwise(starts):
        if end - start > MAX_LINE:  # polib joins an entry's lines in a time that grows with their square
            line_number = text.count("\n", 0, start) + 1
            raise UsageError(f"{path}, line {line_number}: longer than the limit of {MAX_LINE:,} characters")
    try:
        return polib.pofile(text + "\n", encoding="utf-8")  # with a line end, it cannot be taken for a path
    except (OSError, ValueError, IndexError, KeyError, AttributeError) as error:
        line = re.search(r"\(line (\d+)\)", str(error))
        raise UsageError(f"{path}{f', line {line[1]}' if line else ''}: not valid PO syntax") from None


def _with_bytes_decoded(text: str, encoding: str, path: InputFile) -> str:
    """`msgcat --escape` writes each byte outside ASCII as C does, which polib would leave as it is."""

    def decoded(match: re.Match[str]) -> str:
        if not match[1]:
            return match[0]
        codes = (int(code[1:], 16) if code[0] == "x" else int(code, 8) for code in match[1].split("\\")[1:])
        try:
            return bytes(codes).decode(encoding)
        except UnicodeError:
            line = text.count("\n", 0, match.start()) + 1
            raise UsageError(f"{path}, line {line}: {match[0]:.40} is not {encoding} text") from None

    return _BYTE_ESCAPES.sub(decoded, text)


def _plural_rule(forms: str) -> Callable[[int], int]:
    """Arabic's first form is for zero, and Chinese has one form for all counts."""
    try:
        rule = gettext.c2py(forms.partition("plural=")[2].partition(";")[0])
        return {1: rule(1), SEVERAL: rule(SEVERAL)}.__getitem__
    except (ValueError, ArithmeticError, SyntaxError):
        return lambda count: int(count != 1)


def _rows(catalogue: Any, form_for: Callable[[int], int], remarks: Remarks) -> Iterator[Numbered]:
    for entry in catalogue:
        if entry.obsolete or not entry.msgid:
            continue
        pairs = [(entry.msgid, entry.msgstr)]
        if forms := entry.msgstr_plural:
            counted = ((entry.msgid, 1), (entry.msgid_plural, SEVERAL))
            pairs = [
                (text, forms.get(form_for(count) if len(forms) > 1 else 0, "")) for text, count in counted
            ]
        line = entry.linenum or 1
        for source, target in pairs:
            pair = _SPACES.sub(" ", source).strip(), _SPACES.sub(" ", target).strip()
            if entry.fuzzy or not pair[1]:
                remarks.leave_out(line, "fuzzy" if pair[1] else "untranslated", pair)
            else:
                yield line, pair


def _direction(
    source: str, target: str, path: InputFile, options: ReadOptions, remarks: Remarks
) -> SideChoice:
    """Few files name the language of their msgids. Unless another was asked for, it is English."""
    wanted = options.wanted
    asked_for = best_match(target, wanted) if wanted else None
    has = list(filter(None, (source, target)))
    if options.langs and not options.columns and not all(best_match(each, options.langs) for each in has):
        raise LacksLanguages(f"{path} lacks {' or '.join(options.langs)}; it has {', '.join(has)}")
    if options.langs and asked_for and not source:
        source = options.langs[options.langs[0] == asked_for]
        if language_of(source) not in (None, "en") and not closeness("en", target) and not options.columns:
            remarks.doubts.append(
                f"{path} does not name the language of its msgids, which is usually English; they are taken "
                f"as {source}. Confirm that with `X-Source-Language: {source}` in its header"
            )
    choice = SideChoice((0, 1), (source or ("src" if closeness("en", target) else "en"), target or "tgt"))
    if options.columns:
        return choice if check_columns(options.columns, 2, path) == (0, 1) else choice.turned()
    if not wanted:
        return choice
    if asked_for:
        return choice if asked_for == wanted[1] else choice.turned()
    if closeness(wanted[1], source or "en") and not target:
        remarks.doubts.append(f"{path} names no language; its msgids are taken as {wanted[1]}, the target")
        return choice.turned()
    return choice if target else SideChoice((0, 1))
