"""The inside of a block of Markdown: its pieces with their places, and how to write text there."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import regex
from markdown_it import MarkdownIt, rules_inline
from markdown_it.common.utils import unescapeAll
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from nmt.documents.html import HtmlReader
from nmt.documents.inline import Code, Role
from nmt.documents.splicing import Fragment, Splice, texts
from nmt.spans.patterns import ADDRESS

Rule = Callable[[StateInline, bool], bool]

# What GitHub, pandoc and the site generators add to CommonMark. A group in capitals names a role.
_EXTENSION = regex.compile(
    r"""(?P<text>://[^\s<>\[\]()*`]{0,2000}(?:[^\W_]|/))                # no emphasis starts in a URL
    | (?P<attributes>\{(?:[\#.:]|[\w-]{1,50}+=)[^{}\n]{1,500}+\})
    | (?P<note>\^\[(?>[^\[\]]|\[[^\[\]]{0,500}+\]){1,2000}+\])
    | (?P<BOUNDARY>\A\[(?:[ xX]|!\w++|TOC)\](?=\s|\Z) | (?<=\A|\n):::.*+
        | (?<=\A|\n)\{\{[^{}]{1,500}+\}\}(?=\n|\Z) | \{%(?>(?![{%]).){0,500}+%\})
    | (?P<MARK>\[\^[^\s\[\]]{1,100}+\] | (?<!\w):(?:[a-z][a-z0-9_+-]{0,40}+|[+-]1):(?!\w))
    | (?P<WORD>\$\$[^$]{1,2000}+\$\$ | \$(?!\s)[^$`\n]{1,500}+(?<![\s\\])\$(?!\d)
        | \[[^\[\]]{1,500}+\]\{(?=[^{}]{0,200}(?:translate="?no|\.notranslate))[^{}]{1,500}+\}
        | \{\{[^{}]{1,500}+\}\} | (?:!?\[\[[^\[\]\n]{1,200}+\]\] | \[-?@[^\[\]]{1,200}+\])(?![(\[]))
    | (?P<SCRIPT>\^[^\s^\[`*]{1,10}+\^ | (?<!~)~[^\s~`*]{1,4}+~(?!~))""",
    regex.VERBOSE,
)
_IN_TEXT = regex.compile(
    rf"(?P<WORD>(?i:{ADDRESS})) | \\. | (?P<OPEN>\[ | (?<!\S)==(?=\w)) | (?P<CLOSE>\] | (?<=\S)==(?!\w))"
    r"| (?P<BOUNDARY>\|)",
    regex.VERBOSE,
)
_TITLE = re.compile(r"""\s("(?>\\.|[^"\\])*+"|'(?>\\.|[^'\\])*+'|\((?>\\.|[^()\\])*+\))\s*+\)?\Z""", re.S)
_SPECIAL = regex.compile(
    r"[\\`*\[\]<~$^]|(?<![^\W_])_|_(?![^\W_])|&(?=\#?\w*+(?:;|\Z))|=(?==)|!\Z|(?<!\S)\#(?=\#*+\Z)"
)
_STARTS_BLOCK = re.compile(r"\A(\s*+(?:\d{1,9}+(?=[.)](?:\s|\Z))|(?=[#>+=:?!-])))")
AS_HTML = {"em": "em", "strong": "strong", "s": "del"}


def add_places(parser: MarkdownIt) -> None:
    """The parser's inline tokens say nothing of where they are. Text and emphasis have their own length."""
    parser.disable(["fragments_join", "text_join"])
    parser.inline.ruler.before("escape", "extension", _ending(_extension))
    for name in ("newline", "escape", "backticks", "link", "image", "autolink", "html_inline", "entity"):
        parser.inline.ruler.at(name, _ending(getattr(rules_inline, name.replace("ticks", "tick"))))


def _ending(rule: Rule) -> Rule:
    def noting(state: StateInline, silent: bool) -> bool:
        count, matched = len(state.tokens), rule(state, silent)
        if matched and len(state.tokens) > count:
            state.tokens[-1].meta["end"] = state.pos
        return matched

    return noting


def _extension(state: StateInline, silent: bool) -> bool:
    found = _EXTENSION.match(state.src, state.pos, state.posMax)
    if found:
        if not silent:
            token = state.push(found.lastgroup or "", "", 0)
            if found["note"]:
                token.children = state.md.inline.parse(found[0][2:-1], state.md, state.env, [])
        state.pos = found.end()
    return found is not None


def escape_in_heading(text: str, before: str) -> str:
    text = _SPECIAL.sub(r"\\\g<0>", text)
    text = regex.sub(r"(?<![\w\\])(?=:[\w+-]++:)|(?=\{[\w#.:%{])(?!\{\w++\})", r"\\", text)
    text = text.replace("\\`", "&#96;")  # beside code, even an escaped one counts among its marks
    text = f"{text[:-2]}&#92;" if text.endswith("\\\\") else text  # before a table's bar it would hide that
    return f"\\{text}" if before.endswith("]") and text.startswith("(") else text


def escape_in_cell(text: str, before: str) -> str:
    text = escape_in_heading(text, before)
    return _STARTS_BLOCK.sub(r"\1\\", text) if before.rstrip(" \t")[-1:] in ("", "\n") else text


def escape(text: str, before: str) -> str:
    """Some parsers start a table even at a bar that has a backslash."""
    return escape_in_cell(text, before).replace("|", "&#124;")


def title_in(source: str, start: int, end: int) -> list[Fragment]:
    """Of a link or a picture that has one, and ends there."""
    found = _TITLE.search(source, start, end)
    if not found:
        return []
    special = re.compile(rf"[\\{found[1][0]}{found[1][-1]}]|&(?=#?\w+;)")
    pieces = texts(source, found.start(1) + 1, found.end(1) - 1, unescapeAll)
    return [Fragment(source, pieces, lambda text, _: special.sub(r"\\\g<0>", text))]


@dataclass
class InlineReader:
    html: HtmlReader
    labels: list[Splice] = field(default_factory=list)  # `[dog]` must become `[Hund][dog]`
    as_html: list[Splice] = field(default_factory=list)  # emphasis, for where its own marks would not count

    def read(self, fragment: Fragment, tokens: Sequence[Token], base: int = 0) -> None:
        at = text_start = base
        opened: list[tuple[Code, Token]] = []
        brackets: list[Code] = []
        for token in tokens:
            own = {"text": token.content, "link_open": "["}.get(token.type, token.markup)
            start, at = at, base + token.meta["end"] if "end" in token.meta else at + len(own)
            if token.type in ("text", "text_special", "softbreak"):
                continue
            if token.markup == "autolink" and token.nesting < 0:
                self.html.add(fragment, Code(Role.WORD, text_start, at))
            else:
                self._text(fragment, text_start, start, brackets)
                if token.markup == "autolink":
                    at = start
                else:
                    self._markup(fragment, token, start, at, opened)
            text_start = at
        self._text(fragment, text_start, at, brackets)

    def _text(self, fragment: Fragment, start: int, end: int, brackets: list[Code]) -> None:
        """Brackets that are no link mean something to many programs, and would not once they were escaped."""
        for found in _IN_TEXT.finditer(fragment.source, start, end):
            if found.lastgroup:
                code = Code(Role[found.lastgroup], *found.span())
                if code.role == Role.OPEN:
                    brackets.append(code)
                elif code.role == Role.CLOSE and brackets:
                    code.opener = brackets.pop()
                self.html.add(fragment, *texts(fragment.source, start, code.start, unescapeAll), code)
                start = code.end
        self.html.add(fragment, *texts(fragment.source, start, end, unescapeAll))

    def _markup(
        self, fragment: Fragment, token: Token, start: int, end: int, opened: list[tuple[Code, Token]]
    ) -> None:
        last = fragment.pieces[-1] if fragment.pieces else None
        if token.type == "html_inline":
            self.html.read_tag(fragment, start, end)
        elif token.type == "attributes" and isinstance(last, Code) and last.end == start:
            last.end = end
        elif token.nesting > 0:
            opened.append((Code(Role.OPEN, start, end, is_link=token.tag == "a"), token))
            self.html.add(fragment, opened[-1][0])
        elif token.nesting < 0:
            opener, first = opened.pop()
            self.html.add(fragment, Code(Role.CLOSE, start, end, opener))
            if name := AS_HTML.get(token.tag):
                self.as_html.append(Splice(opener.start, opener.end, f"<{name}>"))
                self.as_html.append(Splice(start, end, f"</{name}>"))
            else:
                self._target(fragment, first, opener.start + 1, start, end)
        elif token.type in ("image", "note"):
            self.html.add(fragment, Code(Role.MARK, start, end))
            fragment.inner.append(description := Fragment(fragment.source, [], fragment.escape))
            self.read(description, token.children or [], start + 2)
            if token.type == "image":
                self._target(fragment, token, start + 2, start + 2 + len(token.content), end)
        else:
            roles = {"hardbreak": "LINE_BREAK", "code_inline": "WORD", "attributes": "MARK"}
            self.html.add(fragment, Code(Role[roles.get(token.type, token.type)], start, end))

    def _target(self, fragment: Fragment, token: Token, label: int, start: int, end: int) -> None:
        source = fragment.source
        if source[start:end] in ("]", "][]"):
            self.labels.append(Splice(start, end, f"][{' '.join(source[label:start].split())}]"))
        elif source[end - 1] == ")" and token.attrs.get("title") and self.html.translates:
            fragment.inner += title_in(source, start, end)
