"""HTML, read tag by tag and never written out again, so that all but the text stays to the byte."""

import html
import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from nmt.documents.formats import DocumentJob, text_of
from nmt.documents.inline import Code, Piece, Role, Wording, is_script
from nmt.documents.splicing import Fragment, Splice, spliced, texts, translate_all
from nmt.errors import UsageError
from nmt.formats.charsets import declared_encoding, marked_encoding
from nmt.text.language_codes import standard_code
from nmt.text.languages import any_language_of

MAX_DEPTH = 1000

_ELEMENTS = tomllib.loads(Path(__file__).with_name("html_elements.toml").read_text("utf-8"))
_ENDS_PARAGRAPH, _VOID, _RAW, _SILENT = (
    set(_ELEMENTS[kind].split()) for kind in ("ends_paragraph", "void", "raw", "silent")
)
_BLOCKS = _ENDS_PARAGRAPH.union(_ELEMENTS["other_blocks"].split())
_KEPT = _SILENT.union(_RAW - {"title"}, _ELEMENTS["verbatim"].split())
_KEPT_CLASSES = {"notranslate", "math"}

_ATTRIBUTE = r"""([^\s/>][^\s/>=]*+)(?:\s*+=\s*+("[^"]*+"?|'[^']*+'?|[^\s>]*+))?"""
_ATTRIBUTES = re.compile(_ATTRIBUTE, re.ASCII)
_MARKUP = re.compile(
    rf"""<(?P<closes>/)?(?P<name>[a-z][^\s/>]*+)(?P<attributes>(?>\s|/(?!>)|{_ATTRIBUTE})*+)
      (?P<empty>/)?(?:>|\Z)
    | <!--(?:-?>|.*?(?:--!?>|\Z)) | <!\[CDATA\[.*?(?:\]\]>|\Z) | <\?(?:php|=).*?(?:\?>|\Z)
    | <[!?/][^>]*+>?""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE | re.ASCII,
)
_CHARSET = re.compile(r"""(?ai)<(?:meta\s[^<>]*?charset|\?xml\s[^<>]*?encoding)\s*=\s*["']?([\w.:-]+)""")
_AS_BROWSERS = {"iso8859-1": "cp1252", "ascii": "utf-8", "gb2312": "gbk"}


def translate(content: bytes, job: DocumentJob) -> bytes:
    """In the page's own encoding, since that is named in markup that stays."""
    given = marked_encoding(content) or job.encoding
    named = given or declared_encoding(_CHARSET, content[:4096]) or "ascii"
    read = given or _AS_BROWSERS.get(named, named)
    source = text_of(content, job.name, read)
    # What a page does not declare and has not needed so far is written as references, which any reader knows.
    fits = source.encode(named, "replace") == source.encode(read, "replace")
    return translate_fragments([source], job)[0].encode(named if fits else read, "xmlcharrefreplace")


def translate_fragments(fragments: Sequence[str], job: DocumentJob) -> list[str]:
    """Each is a page, or a part of one."""
    read = [Fragment(source, [], escape) for source in fragments]
    for fragment in read:
        HtmlReader(job).read(fragment, job.name.lower().endswith(".xhtml"))
    translate_all(read, job)
    return [spliced(each.source, each.edits() if job.review.is_changed else []) for each in read]


def escape(text: str, _before: str = "") -> str:
    return html.escape(text, quote=False)


def _escape_quoted(text: str, _before: str) -> str:
    return html.escape(text)


def _escape_unquoted(text: str, _before: str) -> str:
    return re.sub(r"[\s=`]", lambda found: f"&#{ord(found[0])};", html.escape(text))


class _Element(NamedTuple):
    name: str
    code: Code
    pieces: list[Piece]  # that it is among
    place: int  # there
    translates: bool


class HtmlReader:
    """Follows which elements are open, also from one fragment to the next, as Markdown needs."""

    def __init__(self, job: DocumentJob) -> None:
        self._job = job
        self._open: list[_Element] = []
        self._depths: dict[str, list[int]] = {}

    @property
    def translates(self) -> bool:
        return not self._open or self._open[-1].translates

    def read(self, fragment: Fragment, is_xml: bool = False) -> None:
        source = fragment.source
        at = int(source.startswith("\ufeff"))
        while found := _MARKUP.search(source, at):
            self.add(fragment, *texts(source, at, found.start(), html.unescape))
            at, name = found.end(), (found["name"] or "").lower()
            is_empty = bool(found["empty"]) and (is_xml or name not in _RAW or bool(self._depths.get("svg")))
            self._markup(fragment, found, is_empty)
            if name in _RAW and not found["closes"] and not is_empty:
                close = re.compile(rf"</{name}[\s/>]|\Z", re.IGNORECASE).search(source, at)
                assert close
                self.add(fragment, *texts(source, at, close.start(), html.unescape))
                at = close.start()
        self.add(fragment, *texts(source, at, len(source), html.unescape))

    def read_tag(self, fragment: Fragment, start: int, end: int) -> None:
        found = _MARKUP.fullmatch(fragment.source, start, end)
        if found:
            self._markup(fragment, found, bool(found["empty"]))
        else:
            fragment.pieces.append(Code(Role.MARK, start, end))

    def add(self, fragment: Fragment, *pieces: Piece) -> None:
        """What is not HTML's own markup."""
        if self.translates:
            fragment.pieces += pieces
        else:
            fragment.pieces += [Code(Role.BOUNDARY, piece.start, piece.end) for piece in pieces]

    def end_inline(self) -> None:
        """At the end of a paragraph of Markdown."""
        while self._open and self._open[-1].name not in _BLOCKS - _KEPT:
            self._end_from(len(self._open) - 1)

    def _markup(self, fragment: Fragment, found: re.Match[str], is_empty: bool) -> None:
        name = (found["name"] or "").lower()
        if not name or not found[0].endswith(">"):
            fragment.pieces.append(Code(Role.MARK, *found.span()))
        elif found["closes"]:
            self._close(fragment, name, Code(Role.BOUNDARY, *found.span()))
        else:
            self._start(fragment, name, found, is_empty or name in _VOID)

    def _start(self, fragment: Fragment, name: str, found: re.Match[str], is_empty: bool) -> None:
        if name in _ENDS_PARAGRAPH:
            self._end_implied("p", "button object td th template")
        if implied := _ELEMENTS["implied_ends"].get(name):
            self._end_implied(*implied)
        attributes = list(_ATTRIBUTES.finditer(fragment.source, *found.span("attributes")))
        values = {each[1].lower(): (each[2] or "").strip("\"'").lower() for each in reversed(attributes)}
        asked = _asked(values)
        allowed = asked in ("yes", "") or (self.translates and asked != "no")
        if allowed and name not in ("link", "style"):  # their titles name sets of styles
            fragment.inner += _descriptions(name, attributes, values)
            fragment.settings += _languages(name, attributes, self._job)
        role = _role_of_tag(name, Role.MARK if is_empty else Role.OPEN)
        code = Code(role, *found.span(), is_link=name in ("a", "label"))
        if len(self._open) >= MAX_DEPTH:
            raise UsageError(f"{self._job.name}: elements are nested deeper than the limit of {MAX_DEPTH:,}")
        if not is_empty:
            translates = allowed and (name not in _KEPT or (asked == "yes" and name not in _RAW))
            self._depths.setdefault(name, []).append(len(self._open))
            self._open.append(_Element(name, code, fragment.pieces, len(fragment.pieces), translates))
        fragment.pieces.append(code)

    def _close(self, fragment: Fragment, name: str, code: Code) -> None:
        pieces, depth = fragment.pieces, self._depth([name])
        pieces.append(code)
        if depth < 0:
            code.role = _role_of_tag(name, Role.CLOSE)
            return
        element = self._open[depth]
        self._end_from(depth)
        if name in _BLOCKS:
            return
        code.role, code.opener = Role.CLOSE, element.code
        if element.pieces is pieces and self.translates and (role := _role_of_whole(element)):
            pieces[element.place :] = [Code(role, element.code.start, code.end)]

    def _depth(self, names: Iterable[str]) -> int:
        """Of the innermost that is open; -1 if none is."""
        return max((self._depths[name][-1] for name in names if self._depths.get(name)), default=-1)

    def _end_implied(self, ended: str, hiding: str) -> None:
        while (depth := self._depth(ended.split())) > self._depth(hiding.split()):
            self._end_from(depth)

    def _end_from(self, depth: int) -> None:
        while len(self._open) > depth:
            self._depths[self._open.pop().name].pop()


def _asked(values: dict[str, str]) -> str | None:
    """What an element says of whether it is to be translated."""
    return values.get("translate") if _KEPT_CLASSES.isdisjoint(values.get("class", "").split()) else "no"


def _languages(name: str, attributes: Sequence[re.Match[str]], job: DocumentJob) -> Iterator[Splice]:
    """The page's language becomes the target's, and so does that of an element in the source's."""
    source, target = (any_language_of(each or "") for each in (job.source_language, job.target_language))
    for each in attributes:
        is_language = target and each[1].lower() in ("lang", "xml:lang") and each[2]
        if is_language and (name == "html" or any_language_of(each[2].strip("\"'")) == source):
            yield Splice(*each.span(2), f'"{html.escape(standard_code(job.target_language or ""))}"')


def _role_of_tag(name: str, usual: Role) -> Role:
    return Role.BOUNDARY if name in _BLOCKS else Role.LINE_BREAK if name == "br" else usual


def _role_of_whole(element: _Element) -> Role | None:
    """If an inline element that has just been closed is one thing in its sentence."""
    if element.translates and element.name not in ("sub", "sup"):
        return None
    inside = [piece.text for piece in element.pieces[element.place :] if isinstance(piece, Wording)]
    if not element.translates:
        return None if inside else Role.MARK if element.name in _SILENT else Role.WORD
    return Role.SCRIPT if is_script("".join(inside)) else None


def _descriptions(name: str, attributes: list[re.Match[str]], values: dict[str, str]) -> Iterator[Fragment]:
    kind = values.get("type") or values.get("name") or values.get("property")
    own = _ELEMENTS["own_attributes"].get(f"{name} {kind}" if name in ("input", "meta") else name)
    shown = [*_ELEMENTS["attributes"].split(), own]
    for each in (each for each in attributes if each[1].lower() in shown and each[2]):
        source, (start, end) = each.string, each.span(2)
        quoted = source[start] in "\"'"
        pieces = texts(source, start + quoted, end - quoted, html.unescape)
        yield Fragment(source, pieces, _escape_quoted if quoted else _escape_unquoted)
