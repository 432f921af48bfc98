"""The stretches of a subtitle cue that are text: what one speaker says or sings, or a sound's description."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import regex

from nmt.documents.coded import ANY_CODE, CodeTable
from nmt.documents.inline import Role
from nmt.documents.wrapping import columns, rewrapped, unwrapped
from nmt.formats.subtitles import TAG, SubtitleCue, shown
from nmt.text.sentences import TERMINALS
from nmt.text.words import CLOSERS, HIDDEN, UNSPACED_CHARACTER

LINE_WIDTH = 42  # columns, as most broadcasters' guides have it
MOST_BESIDE = 20  # of those that count as taken by other text on a turn's line

_PAIRED = re.compile(r"<(/?)([A-Za-z]+)|\{\\([bius])([01])\}")
_RUBY = re.compile(r"</?r(?:t|uby)\b")
_NOTES = "♪♫♬♩🎵🎶"
# In these, each character of a tag is HIDDEN.
_START, _END = rf"(?<=(?:^|[\r\n])[ \t{HIDDEN}]*)", rf"(?=[ \t{HIDDEN}]*+(?:[\r\n]|\Z))"
_SEPARATOR = regex.compile(
    rf"""(?=[-–—‐>&\#]){_START}(?:[-–—‐](?!\d)|>>+|(?:&gt;){{2,}}|\#(?=\s))
    | [-–—](?<=[{TERMINALS}][{regex.escape(CLOSERS)}{HIDDEN}]{{0,30}}[ ].)(?=[ ]?[^\s\p{{Ll}}\d])
    | [{_NOTES}\[\]] | (?<=\s)\#{_END} | (?:\r?\n|\r(?!\n))[ \t]*+[\r\n]
    | (?=\()(?:{_START}|(?<=[-–—][ ]?))(?P<open>\()[^()]*+(?P<close>\))(?![ ]?[\p{{Ll}},.])
    | :(?<=(?:{_START}|[-–—>;\])][ ]?)\p{{Lu}}[\p{{Lu}}\d .']{{1,25}}:)(?=[\s{HIDDEN}])""",
    regex.VERBOSE,
)
_TEXT = re.compile(rf"(?s)[^\s{HIDDEN}](?:.*[^\s{HIDDEN}])?")
_LINE_BREAK = re.compile(rf"(?<![ \t{HIDDEN}])[ \t{HIDDEN}]*+[\r\n][\s{HIDDEN}]*+")


@dataclass(eq=False)
class Turn:
    cue: SubtitleCue
    body: str  # its cue's text
    offset: int  # of that, in the file
    start: int
    end: int
    lines: list[str] = field(default_factory=list)  # with a character for each tag of a pair
    line_break: str = ""  # with the tags that go around each line
    marks: list[tuple[float, str]] = field(default_factory=list)  # other tags, by how much text is before
    width: int = LINE_WIDTH
    before: int = 0  # columns of other text on its first line
    after: int = 0  # and on its last

    @property
    def text(self) -> str:
        return unwrapped(self.lines)

    def written(self, text: str, codes: CodeTable) -> str:
        """Wrapped, and with each mark at the edge of a word."""
        before, after = "_" * self.before, "_" * self.after
        sources = (before + "\n".join(self.lines) + after).split("\n")
        text = "\n".join(rewrapped(before + text + after, sources, self.width))
        text = text[self.before : len(text) - self.after]
        edges = [at for at in range(len(text)) if _starts_word(text, at)] + [len(text)]
        parts, read, edge = [], 0, 0
        for share, tag in self.marks:
            ideal = share * len(text)
            while edge + 1 < len(edges) and edges[edge + 1] - ideal < ideal - edges[edge]:
                edge += 1
            at = edges[edge]
            if tag.startswith("</") and text[at - 1].isspace() and at > read:
                at -= 1
            parts += [codes.written(text[read:at]).replace("\n", self.line_break), tag]
            read = at
        return "".join([*parts, codes.written(text[read:]).replace("\n", self.line_break)])


def _starts_word(text: str, at: int) -> bool:
    return (
        at == 0 or text[at - 1].isspace() or bool(UNSPACED_CHARACTER.match(text, at) and text[at].isalpha())
    )


def turns_of(cue: SubtitleCue, body: str, offset: int, newline: str, codes: CodeTable) -> Iterator[Turn]:
    masked = TAG.sub(lambda tag: HIDDEN * len(tag[0]), body.replace(HIDDEN, "?"))
    cuts = [tag.span() for tag in TAG.finditer(body) if re.match(r"<v[ .]", tag[0])]
    for found in _SEPARATOR.finditer(masked):
        cuts += [found.span("open"), found.span("close")] if found["open"] else [found.span()]
    width = max(LINE_WIDTH, *(columns(shown(line)) for line in body.splitlines() or [""]))
    for (_, start), (end, _) in pairwise([(0, 0), *sorted(cuts), (len(body), 0)]):
        if text := _TEXT.search(masked, start, max(start, end)):
            turn = Turn(cue, body, offset, *text.span(), line_break=newline, width=width)
            if not _read_lines(turn, masked, start, end, codes):
                _read_tagged(turn, list(TAG.finditer(body, start, end)), codes)
            beside = re.split("[\r\n]", body[: turn.start])[-1], re.split("[\r\n]", body[turn.end :])[0]
            turn.before, turn.after = (min(columns(shown(each)), MOST_BESIDE) for each in beside)
            if turn.lines:
                yield turn


def _read_lines(turn: Turn, masked: str, first: int, last: int, codes: CodeTable) -> bool:
    """If its only tags go around each line alike. `first` to `last` takes in the tags around it."""
    body = turn.body
    breaks = [found.span() for found in _LINE_BREAK.finditer(masked, turn.start, turn.end)]
    lines = [(start, end) for (_, start), (end, _) in pairwise([(0, turn.start), *breaks, (turn.end, 0)])]
    seams = {body[start:end] for start, end in breaks}
    if len(seams) != 1 or any(HIDDEN in masked[start:end] for start, end in lines):
        return False
    closing, *_, opening = map(str.strip, re.split("[\r\n]", seam := seams.pop()))
    before, after = body[first : turn.start].rstrip(), body[turn.end : last].lstrip()
    if not before.endswith(opening) or not after.startswith(closing):
        return False
    turn.lines = [codes.text(line) for start, end in lines if (line := shown(body[start:end]).strip())]
    turn.line_break = seam
    return True


def _read_tagged(turn: Turn, tags: list[re.Match[str]], codes: CodeTable) -> None:
    """Pairs travel through the translation, and other tags are its marks."""
    body, characters = turn.body, _take_pairs(turn, tags, codes)
    parts, read, size, marks = [], turn.start, 0, []
    for tag in (tag for tag in tags if turn.start <= tag.start() < turn.end):
        parts += [codes.text(shown(body[read : tag.start()])), characters.get(tag.start(), "")]
        read, size = tag.end(), size + len(parts[-2])
        if tag.start() not in characters and not _RUBY.match(tag[0]):
            marks.append((size, tag[0]))
    text = "".join([*parts, codes.text(shown(body[read : turn.end]))])
    turn.lines = [line.strip() for line in re.split("[\r\n]+", text) if line.strip()]
    turn.marks = [(at / max(len(ANY_CODE.sub("", text)), 1), tag) for at, tag in marks]


def _take_pairs(turn: Turn, tags: list[re.Match[str]], codes: CodeTable) -> dict[int, str]:
    """Widens it to the pairs that have an end inside it, and gives their characters by their places."""
    if any(tag[0][1:2].isdigit() for tag in tags):  # times must stay in order
        return {}
    characters = {}
    for opener, closer in _pairs(tags):
        if turn.start < opener.start() < turn.end or turn.start < closer.start() < turn.end:
            turn.start, turn.end = min(turn.start, opener.start()), max(turn.end, closer.end())
            if not _RUBY.match(opener[0]):
                characters[opener.start()] = codes.add(Role.OPEN, opener[0])
                characters[closer.start()] = codes.add(Role.CLOSE, closer[0], characters[opener.start()])
    return characters


def _pairs(tags: list[re.Match[str]]) -> Iterator[tuple[re.Match[str], re.Match[str]]]:
    """Inner ones first."""
    opened: dict[str, list[re.Match[str]]] = {}
    for tag in tags:
        if found := _PAIRED.match(tag[0]):
            waiting = opened.setdefault(found[3] or f"<{found[2].lower()}", [])
            if not found[1] and found[4] != "0":
                waiting.append(tag)
            elif waiting:
                yield waiting.pop(), tag
