"""gettext's PO files: their entries, each with its place in the text, and the pairs that they give."""

import gettext
import re
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from nmt.errors import UsageError
from nmt.formats.charsets import declared_encoding
from nmt.formats.columns.content import Content, content_of
from nmt.formats.columns.selection import SideChoice, check_columns
from nmt.formats.reader import (
    LOOK_AHEAD,
    LacksLanguages,
    NotParallel,
    Pair,
    ParallelText,
    ReadOptions,
    Remarks,
    best_match,
)
from nmt.text.languages import any_language_of, as_code, closeness, language_in_name, language_of
from nmt.text.lines import MAX_LINE, READ_SIZE, InputFile, open_bytes, read_text

SEVERAL = 3  # a count whose form is the plain plural in most languages
WIDTH = 79  # of gettext's lines
# GNOME and KDE ask here for the translator's own name.
CREDITS = {"translator-credits", "translator_credits", "Your names", "Your emails"}
CHARSET = re.compile(r"(?i)Content-Type:[^\n]{0,100}?charset=([\w.:-]+)")

_STRING = r'"((?>[^"\\\r\n]|\\[^\r\n])*+)"'
_TOKEN = re.compile(
    r"\s++|(?P<comment>#[^\r\n]*+)"
    rf"|(?P<keyword>domain|msgctxt|msgid_plural|msgid|msgstr(?:\[\d{{1,2}}\])?)(?>\s*+{_STRING})++"
)
_ESCAPE = re.compile(r"(?P<bytes>(?>\\[0-7]{1,3}|\\x[0-9a-fA-F]{1,2})++)|\\(?P<letter>.)")
_ESCAPES = dict(zip('abfnrtv"\\', '\a\b\f\n\r\t\v"\\', strict=True))
_ESCAPED = {ord(character): f"\\{letter}" for letter, character in _ESCAPES.items()}
_KEY = re.compile(r"\w+(?:[._]\w+)+")
_SPACES = re.compile(r"[ \t-\r\x1c-\x1e\x85\u2028\u2029]+")


class _PoSyntaxError(Exception):
    """A cause that is yet to be given its file and line."""


class PoField(NamedTuple):
    text: str
    start: int
    end: int


@dataclass
class PoEntry:
    line: int = 0
    flags: list[str] = field(default_factory=list)
    flags_at: int | None = None  # after the last `#,`
    first: int | None = None  # before its comments
    start: int | None = None  # after the comments that come before flags
    fields: dict[str, PoField] = field(default_factory=dict)

    def __getitem__(self, keyword: str) -> str:
        return self.fields[keyword].text if keyword in self.fields else ""

    @property
    def translations(self) -> list[PoField]:
        return [each for keyword, each in self.fields.items() if keyword.startswith("msgstr")]

    @property
    def is_translated(self) -> bool:
        return all(each.text for each in self.translations)

    @property
    def has_plural(self) -> bool:
        return "msgid_plural" in self.fields

    @property
    def is_header(self) -> bool:
        return not self["msgid"] and "msgctxt" not in self.fields

    def may_follow(self) -> tuple[str, ...]:
        last = next(reversed(self.fields), "")
        if self.has_plural:
            return (f"msgstr[{len(self.translations)}]",)
        following = {"": ("msgid", "msgctxt"), "msgctxt": ("msgid",), "msgid": ("msgstr", "msgid_plural")}
        return following.get(last, ())


class Catalogue:
    """Its messages are the entries that hold text: not the header, the credits or the obsolete ones."""

    def __init__(self, source: str, name: str, encoding: str) -> None:
        """The `encoding` is that of bytes that are written as escapes."""
        entries = list(_entries(source, name, encoding))
        if not entries:
            raise UsageError(f"{name} holds no message")
        self.header = next((entry for entry in entries if entry.is_header), PoEntry())
        self.messages = [each for each in entries if not each.is_header and each["msgid"] not in CREDITS]
        first = [entry["msgid"] for entry in self.messages[:LOOK_AHEAD]]
        are_dotted = bool(first) and all(map(_KEY.fullmatch, first))
        self.is_keyed = are_dotted or (len(first) > 2 and content_of(first) is Content.KEYS)

    def __getitem__(self, name: str) -> str:
        """A value of the header; empty if it has none."""
        found = re.search(f"(?im)^{name}:(.*)", self.header["msgstr"])
        return found[1].strip() if found else ""


def declared_charset(content: bytes) -> str:
    """UTF-8 if it names none that could be true. A template says CHARSET."""
    return declared_encoding(CHARSET, content) or "utf-8"


def _entries(source: str, name: str, encoding: str) -> Iterator[PoEntry]:
    entry, at, line = PoEntry(), 0, 1
    try:
        while at < len(source):
            if not (token := _TOKEN.match(source, at)):
                raise _PoSyntaxError(f"cannot read {source[at : at + 30].splitlines()[0]!r}")
            if token[0].startswith(("#", "domain", "msgctxt", "msgid")) and entry.translations:
                yield entry
                entry = PoEntry()
            if entry.first is None and not token[0].isspace():
                entry.first = at
            if token["comment"]:
                entry = _with_comment(entry, token[0], at)
            elif token["keyword"] not in (None, "domain"):
                _add_field(entry, token, name, line, encoding)
            at, line = token.end(), line + token[0].count("\n")
        if entry.translations:
            yield entry
        elif entry.fields:
            raise _PoSyntaxError("the file ends before its last msgstr")
    except _PoSyntaxError as error:
        raise UsageError(f"{name}, line {line}: not valid PO syntax: {error}") from None


def _add_field(entry: PoEntry, token: re.Match[str], name: str, line: int, encoding: str) -> None:
    keyword, expected = token["keyword"], entry.may_follow()
    if keyword not in expected:
        raise _PoSyntaxError(f"{keyword} stands where {(*expected, 'msgid')[0]} is expected")
    if len(token[0]) > MAX_LINE:
        raise UsageError(f"{name}, line {line}: longer than the limit of {MAX_LINE:,} characters")
    written = "".join(re.findall(_STRING, token[0]))
    text = _ESCAPE.sub(lambda found: _unescaped(found, encoding), written)
    entry.fields[keyword] = PoField(text, *token.span())
    entry.line = entry.line or line
    if entry.start is None:
        entry.start = token.start()


def _with_comment(entry: PoEntry, comment: str, at: int) -> PoEntry:
    if comment.startswith("#~") and not entry.fields:
        return PoEntry()
    if comment.startswith(("#,", "#=")):
        entry.flags += [flag.strip() for flag in comment[2:].split(",")]
        entry.flags_at = at + 2 if comment[1] == "," else entry.flags_at
    elif comment.startswith("#|") and entry.start is None:
        entry.start = at
    return entry


def _unescaped(escape: re.Match[str], encoding: str) -> str:
    if escape["letter"] in _ESCAPES:
        return _ESCAPES[escape["letter"]]
    if escape["letter"]:
        raise _PoSyntaxError(f"{escape[0]} is no known escape; a backslash is written twice")
    codes = (int(code[1:], 16) if code[0] == "x" else int(code, 8) for code in escape[0].split("\\")[1:])
    try:
        return bytes(codes).decode(encoding)
    except ValueError:
        raise _PoSyntaxError(f"{escape[0]:.40} is not {encoding} text") from None


def written_field(keyword: str, text: str, newline: str, wraps: bool = True) -> str:
    """Laid out much as gettext does it."""
    lines = [line.translate(_ESCAPED) for line in re.findall(r"[^\n]*\n|[^\n]+", text)] or [""]
    if len(lines) > 1 or (wraps and len(f'{keyword} "{lines[0]}"') > WIDTH):
        wrapper = textwrap.TextWrapper(
            WIDTH - 2, drop_whitespace=False, break_long_words=False, break_on_hyphens=False
        )
        lines = ["", *(part for line in lines for part in (wrapper.wrap(line) if wraps else [line]))]
    return f"{keyword} " + newline.join(f'"{line}"' for line in lines)


def read_catalogue(path: InputFile, options: ReadOptions) -> Catalogue:
    encoding = options.encoding
    if not options.overrides_encoding:
        with open_bytes(path) as stream:
            encoding = declared_charset(stream.read(READ_SIZE))
    return Catalogue(read_text(path, encoding), str(path), encoding)


def texts_by_message(catalogue: Catalogue) -> dict[object, str]:
    """One side of a corpus. A template gives its msgids, and a fuzzy entry nothing."""
    is_template = not catalogue.is_keyed and not any(each.is_translated for each in catalogue.messages)
    return {
        (entry["msgctxt"], entry["msgid"], form): pair[not is_template] * ("fuzzy" not in entry.flags)
        for entry, form, pair in _forms(catalogue)
    }


def read_po(path: InputFile, options: ReadOptions) -> ParallelText:
    """A message with a plural gives two pairs. Fuzzy and empty entries give none."""
    catalogue, remarks = read_catalogue(path, options), Remarks(str(path), options.left_out)
    if catalogue.is_keyed:
        raise NotParallel(
            f"{path} has keys for its msgids, such as {catalogue.messages[0]['msgid']!r:.50}, and no source "
            "text; give the source's and the target's catalogue together"
        )
    rows = []
    for entry, _, pair in _forms(catalogue):
        if "fuzzy" in entry.flags or not pair[1]:
            remarks.leave_out(entry.line, "fuzzy" if pair[1] else "untranslated", pair)
        else:
            rows.append((entry.line, pair))
    if not rows:
        raise NotParallel("; ".join([f"{path} holds no translated message", *remarks.messages()]))
    target = target_language(catalogue, path)
    source = _source_language(catalogue["X-Source-Language"], target, options, remarks)
    choice = _direction(source, target, path, options)
    if choice.columns == (1, 0):
        rows = [(line, (translation, message)) for line, (message, translation) in rows]
    layout = "PO, " + " to ".join(("msgid", "msgstr")[at] for at in choice.columns)
    return ParallelText(iter(rows), choice.langs, layout, remarks)


def _plural_rule(forms: str) -> Callable[[int], int]:
    """Arabic's first form is for zero, and Chinese has one form for all counts."""
    try:
        rule = gettext.c2py(forms.partition("plural=")[2].partition(";")[0])
        return {1: rule(1), SEVERAL: rule(SEVERAL)}.__getitem__
    except (ValueError, ArithmeticError, SyntaxError):
        return lambda count: int(count != 1)


def _forms(catalogue: Catalogue) -> Iterator[tuple[PoEntry, str, Pair]]:
    """Each message's singular and plural, with its translation."""
    form_for = _plural_rule(catalogue["Plural-Forms"])
    for entry in (entry for entry in catalogue.messages if entry["msgid"]):
        forms = entry.translations
        for keyword, count in {"msgid": 1, "msgid_plural": SEVERAL}.items():
            if keyword in entry.fields:
                target = entry[f"msgstr[{form_for(count)}]"] if len(forms) > 1 else forms[0].text
                message, translation = (_SPACES.sub(" ", text).strip() for text in (entry[keyword], target))
                yield entry, keyword, (message, translation)


def target_language(catalogue: Catalogue, path: InputFile) -> str:
    """By the header, or by where the file lies or its name. Empty if none tells."""
    if any_language_of(catalogue["Language"]):
        return as_code(catalogue["Language"])
    folders = Path(str(path)).parts[-3:-1]
    by_place = folders[0] if folders[1:] == ("LC_MESSAGES",) else language_in_name(path) or ""
    return as_code(by_place) if language_of(by_place) else ""


def _source_language(named: str, target: str, options: ReadOptions, remarks: Remarks) -> str:
    """Few files name the language of their msgids. Then it is the other one of those that were asked for."""
    if not options.langs:
        return named
    has = list(filter(None, (named, target)))
    if not options.columns and not all(best_match(each, options.langs) for each in has):
        raise LacksLanguages(f"{remarks.name} lacks {' or '.join(options.langs)}; it has {', '.join(has)}")
    if named or not (asked_for := best_match(target, options.langs)):
        return named
    source = options.langs[1] if options.langs[0] == asked_for else options.langs[0]
    is_settled = options.columns or options.for_model or closeness("en", target)
    if language_of(source) not in (None, "en") and not is_settled:
        problem = f"{remarks.name} does not name the language of its msgids, which is usually English"
        options.doubt(remarks, problem, f"if it is {source}, put `X-Source-Language: {source}` in its header")
    return source


def _direction(source: str, target: str, path: InputFile, options: ReadOptions) -> SideChoice:
    """Msgids of no known language are English."""
    wanted = options.wanted
    choice = SideChoice((0, 1), (source or ("src" if closeness("en", target) else "en"), target or "tgt"))
    if options.columns:
        return choice if check_columns(options.columns, 2, path) == (0, 1) else choice.turned()
    if not wanted:
        return choice
    if asked_for := best_match(target, wanted):
        return choice if asked_for == wanted[1] else choice.turned()
    if closeness(wanted[1], source or "en") and not target:
        return choice.turned()
    return choice if target else SideChoice((0, 1))
