"""Word's runs: which differences between them a reader sees, and how that goes into a translation."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import regex

from nmt.documents.inline import Code, Piece, Role, Wording, is_script, plain_text
from nmt.text.words import LETTER, SPACED_LETTER

Element = Any  # lxml's

PLAIN_WEIGHT = 4  # a paragraph that is mostly bold is still a plain one with bold words

_CODE_STYLE = re.compile(
    r"\b(?:code|verbatim|source ?(?:code|text)|preformatted|teletype|html (?:key|typew))", re.I
)
_SYMBOL_FONT = re.compile(r"Symbol$|Wingdings|Webdings")
_COMPLEX = re.compile(
    "[\u0590-\u109f\u1780-\u17ff\ufb1d-\ufdff\ufe70-\ufefc]"
)  # from Hebrew to Myanmar, and Khmer
_UNSEEN = {"lang", "noProof", "webHidden"}
_WORD_PARTS = regex.compile(rf"({SPACED_LETTER}+)")


def name_of(element: Element) -> str:
    """Without its namespace, which differs between the format's two variants."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def attributes_of(element: Element | None) -> dict[str, str]:
    return {} if element is None else {key.rpartition("}")[2]: value for key, value in element.items()}


def value_at(element: Element, path: str) -> str:
    return attributes_of(element.find("/".join(f"{{*}}{name}" for name in path.split("/")))).get("val", "")


class Look(NamedTuple):
    key: Hashable = ()  # equal for runs that look alike
    role: Role | None = None  # if its text is not ordinary


class Styles:
    def __init__(self) -> None:
        self._code: set[str] = set()
        self._scripts: set[str] = set()

    def read(self, root: Element) -> None:
        styles = {attributes_of(style).get("styleId", ""): style for style in root.iter("{*}style")}
        for name, style in styles.items():
            if value_at(style, "rPr/vertAlign") in ("superscript", "subscript"):
                self._scripts.add(name)
            base = styles.get(value_at(style, "basedOn"), style)
            if any(_CODE_STYLE.search(value_at(each, "name")) for each in (style, base)):
                self._code.add(name)

    def is_code(self, paragraph: Element) -> bool:
        return value_at(paragraph, "pPr/pStyle") in self._code

    def look_of(self, run: Element) -> Look:
        if not len(run) or name_of(run[0]) != "rPr":
            return Look()
        seen = {name_of(each): attributes_of(each) for each in run[0] if name_of(each) not in _UNSEEN}
        seen.get("rFonts", {}).pop("hint", None)
        seen.get("rPrChange", {}).pop("id", None)
        if not seen.get("rFonts"):
            seen.pop("rFonts", None)
        style, role = seen.get("rStyle", {}).get("val"), None
        is_hidden = "vanish" in seen and seen["vanish"].get("val") not in ("0", "false", "off")
        if is_hidden or _SYMBOL_FONT.match(seen.get("rFonts", {}).get("ascii", "")):
            role = Role.MARK
        elif style in self._code:
            role = Role.WORD
        elif style in self._scripts or seen.get("vertAlign", {}).get("val") in ("superscript", "subscript"):
            role = Role.SCRIPT
        return Look(tuple(sorted((name, *sorted(values.items())) for name, values in seen.items())), role)


def fit_to_script(run: Element, text: str) -> None:
    """Word keeps a second bold, italic and size for complex scripts, and a translation may change sides."""
    looks = run.find("{*}rPr")
    if looks is None or not LETTER.search(text):
        return
    is_complex = bool(_COMPLEX.search(text))
    for name in ("b", "i", "sz"):
        plain, complex_ = looks.find(f"{{*}}{name}"), looks.find(f"{{*}}{name}Cs")
        if is_complex and plain is not None and complex_ is None:
            plain.addnext(plain.makeelement(f"{plain.tag}Cs", plain.attrib))
        elif not is_complex and plain is None and complex_ is not None and _is_marked_complex(looks):
            complex_.addprevious(complex_.makeelement(complex_.tag.removesuffix("Cs"), complex_.attrib))
    looks[:] = [each for each in looks if is_complex or name_of(each) not in ("rtl", "cs")]


def _is_marked_complex(looks: Element) -> bool:
    """Without that, a bold for complex scripts never showed."""
    return any(name_of(each) in ("rtl", "cs") for each in looks)


class Leaf(NamedTuple):
    """An element of a paragraph or of a run, or an end of one that holds runs."""

    element: Element
    run: Element | None = None
    look: Look = Look()
    nesting: int = 0  # 1 where the element opens, and -1 where it closes


def _with_scripts(pieces: Sequence[Piece], leaves: Sequence[Leaf]) -> Iterator[Piece]:
    """Makes one code of each short stretch of raised or lowered text."""

    def is_raised(piece: Piece) -> bool:
        return isinstance(piece, Wording) and leaves[piece.start].look.role == Role.SCRIPT

    for raised, group in groupby(pieces, is_raised):
        run = list(group)
        text = plain_text(run)
        is_one = raised and text.strip() and is_script(text)
        yield from [Code(Role.SCRIPT, run[0].start, run[-1].end)] if is_one else run


def with_looks(pieces: Sequence[Piece], leaves: Sequence[Leaf]) -> tuple[list[Piece], Leaf, dict[Code, Leaf]]:
    """Adds pairs around the text that lacks the paragraph's usual look. Also gives a leaf for each look."""
    parts = [part for piece in _with_scripts(pieces, leaves) for part in _word_parts(piece)]
    chosen, usual = _looks_of_words(parts, leaves)
    marked: list[Piece] = []
    looks: dict[Code, Leaf] = {}
    opener = None
    waiting: list[Piece] = []  # spaces and codes belong to a pair only if it goes on after them
    parts.append(Code(Role.BOUNDARY, 0, 0))
    for at, part in enumerate(parts):
        ends_pair = isinstance(part, Code) and part.role in (Role.OPEN, Role.CLOSE, Role.BOUNDARY)
        if at not in chosen and not ends_pair:
            waiting.append(part)
            continue
        leaf = chosen.get(at, usual)
        if opener and looks[opener].look.key != leaf.look.key:
            marked.append(Code(Role.CLOSE, 0, 0, opener))
            opener = None
        marked += waiting
        if not opener and leaf.look.key != usual.look.key:
            marked.append(opener := Code(Role.OPEN, 0, 0))
            looks[opener] = leaf
        marked.append(part)
        waiting = []
    return marked[:-1], usual, looks


def _looks_of_words(parts: Sequence[Piece], leaves: Sequence[Leaf]) -> tuple[dict[int, Leaf], Leaf]:
    """A leaf with the look of each part that can be seen, and one with the usual look.

    A word has the look of most of its letters, since no part of its translation answers to a part of it.
    """
    chosen: dict[int, Leaf] = {}
    weights: Counter[Hashable] = Counter()
    for word in _words(parts):
        letters: Counter[Hashable] = Counter()
        for _, text in word:
            letters[leaves[text.start].look.key] += len(text.text)
        key = max(letters, key=letters.__getitem__)
        leaf = next(leaves[part.start] for _, part in word if leaves[part.start].look.key == key)
        chosen |= {at: leaf for at, _ in word}
        if name_of(leaf.element.getparent().getparent()) != "hyperlink":
            weights[key] += letters.total()
    weights[()] *= PLAIN_WEIGHT
    usual_key = max((leaf.look.key for leaf in chosen.values()), key=weights.__getitem__, default=())
    return chosen, next((leaf for leaf in chosen.values() if leaf.look.key == usual_key), Leaf(None))


def _word_parts(piece: Piece) -> list[Piece]:
    """The first and last word of a text, and the spaces beside them, may belong with its neighbours."""
    if isinstance(piece, Code) or not piece.text:
        return [piece]
    parts = [part for each in _WORD_PARTS.split(piece.text) for part in re.split(r"(\s+)", each) if part]
    parts = [*parts[:2], "".join(parts[2:-2]), *parts[-2:]] if len(parts) > 5 else parts
    return [piece._replace(text=part) for part in parts]


def _words(parts: Sequence[Piece]) -> Iterator[list[tuple[int, Wording]]]:
    """Each word's parts with their places. Other text that can be seen comes by itself."""
    word: list[tuple[int, Wording]] = []
    for at, part in enumerate([*parts, Wording(" ")]):
        if isinstance(part, Wording) and _WORD_PARTS.fullmatch(part.text):
            word.append((at, part))
        elif part.text if isinstance(part, Wording) else part.role != Role.MARK:
            if word:
                yield word
            if isinstance(part, Wording) and part.text.strip():
                yield [(at, part)]
            word = []
