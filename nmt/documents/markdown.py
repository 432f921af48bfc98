"""CommonMark, with tables, footnotes, formulas and the like. Each block is rewritten in its place."""

import re
from bisect import bisect_right
from collections import ChainMap, Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, pairwise
from typing import Any
from urllib.parse import unquote

import regex
from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.admon import admon_plugin
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin

from nmt.documents import html, markdown_inline
from nmt.documents.formats import DocumentJob, text_of
from nmt.documents.markdown_inline import InlineReader
from nmt.documents.splicing import Escape, Fragment, Splice, spliced, translate_all
from nmt.errors import UsageError

MAX_NESTING = 100  # a list takes two levels
MAX_MARKDOWN = 5_000_000  # bytes; the parser takes a hundred times as much memory
MOST_TRIES = 20  # in one block, to write an emphasis with its own marks
RULED_TABLE = "a table that is laid out in columns of spaces is not translated; write it with bars"

_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n|\Z)")
_FRONT_MATTER = re.compile(
    r"""\ufeff?(?:(?: ---[ \t]*+(?>\r\n?|\n)(?![\r\n]) .*? (?<=[\r\n])(?:---|\.\.\.)  # YAML
        | \+\+\+[ \t]*+[\r\n] .*? (?<=[\r\n])\+\+\+ ) [ \t]*+(?![^\r\n]))?                # TOML""",
    re.DOTALL | re.VERBOSE,
)
_COLUMN_RULE = re.compile(r"\s*+(?:-{3,}+(?> ++-{2,}+)++|\+(?>[-=:]{3,}+\+)++)\s*+")
_LINK_TO_HEADING = regex.compile(r"""`[^`]*+`(*SKIP)(*FAIL)|(?:\]\(<?|\]:\s*+<?|href=["'])\#\K[^\s"')>]++""")
_OWN_ANCHOR = re.compile(r"""(?:\{:? ?\#|\s(?:id|name)=["'])([^\s"'}]+)""")
_HEADING_TEXT = ("text", "text_special", "code_inline")
_HTML_EMPHASIS = re.compile(r"</?(?:em|strong|del)>")
_IN_CELL, _HEADINGS = ("th_open", "td_open"), ("admonition_title_open", "#")
_ON_ONE_LINE = _IN_CELL + _HEADINGS
_ESCAPES: dict[str, Escape] = {
    "html_block": html.escape,
    **dict.fromkeys(_IN_CELL, markdown_inline.escape_in_cell),
    **dict.fromkeys(_HEADINGS, markdown_inline.escape_in_heading),
}


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": MAX_NESTING, "inline_definitions": True})
    parser.enable(["table", "strikethrough"]).use(admon_plugin).use(deflist_plugin)
    parser.use(footnote_plugin, inline=False, move_to_end=False)
    parser.use(dollarmath_plugin, allow_blank_lines=False)
    parser.disable(["footnote_ref", "math_inline"]).use(markdown_inline.add_places)
    parser.validateLink = lambda url: True  # type: ignore[method-assign]
    return parser


@dataclass
class _Block:
    """Its fragment's source is what the parser made of it: without the `>` and indents of its containers."""

    token: Token
    line: int
    kind: str
    fragment: Fragment
    reader: InlineReader
    shifts: list[tuple[int, int]]  # from this place in the fragment on, add that for the place in the file
    line_break: str


def translate(content: bytes, job: DocumentJob) -> bytes:
    source = text_of(content, job.name, job.encoding, MAX_MARKDOWN)
    front = _FRONT_MATTER.match(source)
    assert front
    head, body = front[0], source[front.end() :]
    definitions: dict[str, Any] = {}
    tokens = _parser().parse(body, definitions)
    if any(token.level >= MAX_NESTING - 1 for token in tokens):
        raise UsageError(
            f"{job.name}: quotations and lists are nested deeper than the limit of {MAX_NESTING}"
        )
    lines = _LINE.findall(body)
    in_tables, blocks, ruled, left = _ruled_tables(lines), [], [], []
    for block in _blocks(tokens, lines, html.HtmlReader(job)):
        block.fragment.line = block.line + head.count("\n") + 1
        if block.line in in_tables and block.kind != "html_block":
            ruled.append(f"line {block.fragment.line}")
        else:
            blocks.append(block)
    translate_all([block.fragment for block in blocks], job)
    edits = []
    for block in blocks:
        if (found := _checked_edits(block, definitions.get("references", {}))) is None:
            left.append(f"line {block.fragment.line}")
        else:
            edits += [_in_file(edit, block) for edit in found]
    job.leave_out_at(ruled, RULED_TABLE)
    job.leave_out_at(left, "left untranslated, because the translation would have changed the markup")
    return (head + _with_new_anchors(spliced(body, edits), tokens)).encode()


def _anchors(tokens: Sequence[Token]) -> Iterator[str]:
    """Of each heading, as GitHub and most site generators make them."""
    seen: Counter[str] = Counter()
    for opener, inline in pairwise(tokens):
        if opener.type == "heading_open":
            text = "".join(each.content for each in inline.children or [] if each.type in _HEADING_TEXT)
            anchor = regex.sub(r"[^\w -]", "", text.strip().lower()).replace(" ", "-")
            yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
            seen[anchor] += 1


def _with_new_anchors(body: str, old: Sequence[Token]) -> str:
    if not _LINK_TO_HEADING.search(body):
        return body
    tokens, lines = _parser().parse(body, {}), _LINE.findall(body)
    own = set(_OWN_ANCHOR.findall(body))
    new = {
        was: now
        for was, now in zip(_anchors(old), _anchors(tokens), strict=False)
        if was != now and was not in own
    }
    code = {at for each in tokens if each.type in ("fence", "code_block") for at in range(*each.map or (0,))}

    def moved(link: regex.Match[str]) -> str:
        return new.get(unquote(link[0]).lower(), link[0])

    return "".join(line if at in code else _LINK_TO_HEADING.sub(moved, line) for at, line in enumerate(lines))


def _ruled_tables(lines: Sequence[str]) -> set[int]:
    """The lines of pandoc's tables that know a cell by its column, which a translation would shift."""
    tables: set[int] = set()
    first, has_rule, is_framed = 0, False, False
    for number, line in enumerate([*lines, ""]):
        has_rule |= _COLUMN_RULE.fullmatch(line) is not None
        if line.strip():
            continue
        ends = [set(lines[at].strip()) <= {"-", " "} for at in (first, number - 1)] if number > first else []
        if ends and (is_framed or (has_rule and number - first > 1)):
            tables.update(range(first, number))
            is_framed = (is_framed or ends[0]) and not ends[1]  # then blank lines part its rows
        first, has_rule = number + 1, False
    return tables


def _blocks(tokens: Sequence[Token], lines: Sequence[str], elements: html.HtmlReader) -> Iterator[_Block]:
    starts = [0, *accumulate(map(len, lines))]
    row, column = -1, 0
    for before, token in zip([Token("", "", 0), *tokens], tokens, strict=False):
        if token.type not in ("inline", "html_block", "definition") or not token.map:
            continue
        first, reader = token.map[0], InlineReader(elements)
        kind = token.type if token.type != "inline" else "#" if before.markup[:1] == "#" else before.type
        row, column = first, column if row == first else 0
        if kind == "definition":  # only its title is text
            last = lines[token.map[1] - 1].rstrip()
            titles = markdown_inline.title_in(last, 0, len(last)) if token.meta["title"] else []
            fragment = Fragment(last, [], markdown_inline.escape, titles)
            yield _Block(token, first, kind, fragment, reader, [(0, starts[token.map[1] - 1])], "")
        elif kind in _ON_ONE_LINE:
            if span := _span_in_line(token.content, kind, lines[first], column):
                bars = [bar.end() for bar in re.finditer(r"\|", token.content) if kind in _IN_CELL]
                shifts = [(at, starts[first] + span[0] + count) for count, at in enumerate([0, *bars])]
                column = span[1]
                yield _Block(token, first, kind, _read(token, kind, reader), reader, shifts, "")
        else:
            layout = _layout(token.content, first, lines, starts)
            yield _Block(token, first, kind, _read(token, kind, reader), reader, *layout)


def _span_in_line(content: str, kind: str, line: str, column: int) -> tuple[int, int] | None:
    """Of a cell that is after `column`, a heading or a title. None if the parser has supplied it."""
    written = content.replace("|", "\\|") if kind in _IN_CELL else content
    found = line.find(written, column) if kind in _IN_CELL else line.rfind(written)
    is_supplied = found < 0 or (kind == "admonition_title_open" and line[found - 1] != '"')
    return None if is_supplied else (found, found + len(written))


def _read(token: Token, kind: str, reader: InlineReader) -> Fragment:
    fragment = Fragment(token.content, [], _ESCAPES.get(kind, markdown_inline.escape))
    if token.type == "html_block":
        reader.html.read(fragment)
    else:
        reader.read(fragment, token.children or [])
        reader.html.end_inline()
    return fragment


def _layout(
    content: str, number: int, lines: Sequence[str], starts: Sequence[int]
) -> tuple[list[tuple[int, int]], str]:
    """A block's shifts, and what goes between two of its lines."""
    while content[:1].strip() and content.partition("\n")[0].strip() not in lines[number]:
        number += 1  # the parser strips a first line of no-break spaces
    shifts, at, line_break = [], 0, ""
    for index, own in enumerate(content.split("\n"), number):
        if own.strip():
            margin = lines[index].rindex(own.strip()) - (len(own) - len(own.lstrip()))
            shifts.append((at, starts[index] + margin - at))
            if index > number and not line_break:
                is_whole = own.rstrip() in lines[index]  # or else the parser has made spaces of a tab
                prefix = lines[index][: lines[index].rindex(own.rstrip() if is_whole else own.strip())]
                line_break = lines[index - 1][len(lines[index - 1].rstrip("\r\n")) :] + prefix
        at += len(own) + 1
    return shifts, line_break


def _in_file(edit: Splice, block: _Block) -> Splice:
    start, end = (
        at + block.shifts[max(bisect_right(block.shifts, at, key=lambda shift: shift[0]) - 1, 0)][1]
        for at in edit[:2]
    )
    text = edit.text.replace("|", "\\|") if block.kind in _IN_CELL else edit.text
    return Splice(start, end, text.replace("\n", block.line_break))


def _checked_edits(block: _Block, references: dict[str, Any]) -> list[Splice] | None:
    """Whether `*` is emphasis depends on its neighbours, so the parser has the last word."""
    fragment, reader, token = block.fragment, block.reader, block.token
    if not any(each.changes for each in fragment.with_inner()) or block.kind == "definition":
        return fragment.edits()
    parse = _parser().parseInline if block.kind in _ON_ONE_LINE else _parser().parse

    def markup(edits: list[Splice]) -> list[object]:
        again = parse(spliced(fragment.source, edits), {"references": ChainMap({}, references)})
        return list(_markup([each for each in again if each.tag != "p"]))

    edits = fragment.edits(reader.labels)
    found, wanted = markup(edits), _kinds(_markup([token]))
    if reader.as_html:  # as tags, it is sure to be where it is meant
        tags = reader.as_html
        meant = markup(fragment.edits(reader.labels + tags))
        if meant != found and _kinds(meant) == wanted:
            # Keep only those that are needed.
            for at in reversed(range(0, min(len(tags), 2 * MOST_TRIES), 2)):
                fewer = tags[:at] + tags[at + 2 :]
                tags = fewer if markup(fragment.edits(reader.labels + fewer)) == meant else tags
            return fragment.edits(reader.labels + tags)
    return edits if _kinds(found) == wanted else None


def _markup(tokens: Sequence[Token]) -> Iterator[object]:
    """In order, with the text's characters. Spaces are left out, since lines may be wrapped at others."""
    for token in tokens:
        if token.tag in markdown_inline.AS_HTML:
            yield "html_inline", f"<{'/' if token.nesting < 0 else ''}{markdown_inline.AS_HTML[token.tag]}>"
        elif token.type == "html_inline":
            yield token.type, token.content if _HTML_EMPHASIS.fullmatch(token.content) else ""
        elif token.type in ("text", "text_special", "softbreak"):
            yield from "".join(token.content.split())
        else:
            yield token.type, token.attrs.get("href"), token.attrs.get("src")
            yield from _markup(token.children or [])


def _kinds(markup: Iterable[object]) -> Counter[object]:
    return Counter(each for each in markup if not isinstance(each, str))
