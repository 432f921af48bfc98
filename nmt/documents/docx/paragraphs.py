"""A Word paragraph as pieces, and built again from their translation."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass

from nmt.documents.docx.runs import Element, Leaf, Styles, attributes_of, fit_to_script, name_of, with_looks
from nmt.documents.inline import Code, Piece, Role, Wording
from nmt.documents.passages import Change

_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_PROPERTIES = {"pPr", "rPr", "sdtPr", "sdtEndPr", "smartTagPr", "customXmlPr"}
_HOLDS_RUNS = {"hyperlink", "ins", "moveTo", "smartTag", "customXml", "sdt", "sdtContent", "dir", "bdo"}
_AS_TEXT = {"noBreakHyphen": "-", "softHyphen": "", "lastRenderedPageBreak": "", "proofErr": ""}
_ROLES = {
    **dict.fromkeys(("tab", "ptab", "oMathPara"), Role.BOUNDARY),
    **dict.fromkeys(("br", "cr"), Role.LINE_BREAK),
    **dict.fromkeys(("oMath", "fldSimple", "sdt", "object"), Role.WORD),
}
_TEXT_FIELDS = {"HYPERLINK", "TOC", "REF"}  # the others show a value, such as a page number or a citation
_VALUE_CONTROLS = {"date", "dropDownList", "comboBox", "checkbox", "citation", "bibliography", "dataBinding"}


@dataclass
class _Field:
    code: Code  # its beginning
    parent: Element  # of that run
    index: int  # among its paragraph's pieces
    hidden: bool  # it is inside one that stays as it is
    instruction: str = ""
    has_result: bool = False

    @property
    def shows_text(self) -> bool:
        return self.has_result and not self.hidden and _is_text_field(self.instruction)


def _is_text_field(instruction: str) -> bool:
    return "".join(instruction.upper().split()[:1]) in _TEXT_FIELDS


def _is_value(control: Element) -> bool:
    """Word fills such a content control itself."""
    return any(name_of(each) in _VALUE_CONTROLS for each in control.iterfind("{*}sdtPr/*"))


def paragraphs(root: Element, styles: Styles) -> Iterator["Paragraph"]:
    """Those of tables and text boxes too. A field may span paragraphs, but not leave its text box."""
    fields: dict[Element, list[_Field]] = {}
    for element in root.iter(_sibling(root, "p")):
        story = next(element.iterancestors("{*}txbxContent", "{*}footnote", "{*}endnote"), root)
        paragraph = Paragraph(element, styles, fields.setdefault(story, []))
        if not styles.is_code(element) and not any(map(_is_value, element.iterancestors("{*}sdt"))):
            yield paragraph


def _sibling(element: Element, name: str) -> str:
    """The name in the element's namespace."""
    return f"{element.tag.removesuffix(name_of(element))}{name}"


class Paragraph:
    """A piece's start and end count leaves."""

    def __init__(self, element: Element, styles: Styles, fields: list[_Field]) -> None:
        self.element, self._styles, self._fields = element, styles, fields
        self._leaves: list[Leaf] = []
        self._read: list[Piece] = []
        self._ranges: dict[tuple[str, str | None], Code] = {}
        self._read_children(element)
        self.pieces, self._usual, self._looks = with_looks(self._read, self._leaves)

    def _is_hidden(self) -> bool:
        return bool(self._fields) and not self._fields[-1].shows_text

    def _add(self, leaf: Leaf, role: Role) -> Code:
        code = Code(Role.BOUNDARY if self._is_hidden() else role, len(self._leaves), len(self._leaves) + 1)
        self._read.append(code)
        self._leaves.append(leaf)
        return code

    def _add_text(self, leaf: Leaf, text: str) -> None:
        role = leaf.look.role if leaf.look.role != Role.SCRIPT else None
        code = self._add(leaf, role or Role.WORD)
        if code.role != Role.BOUNDARY and not role:
            self._read[-1] = Wording(text, code.start, code.end)

    def _read_children(self, parent: Element) -> None:
        for child in parent:
            name = name_of(child)
            if name == "r":
                self._read_run(child)
            elif (name in _HOLDS_RUNS and not _is_value(child)) or (
                name == "fldSimple" and _is_text_field(attributes_of(child).get("instr", ""))
            ):
                opener = self._add(Leaf(child, nesting=1), Role.OPEN)
                opener.is_link = name == "hyperlink"
                self._read_children(child)
                self._add(Leaf(child, nesting=-1), Role.CLOSE).opener = opener
            elif name.endswith(("Start", "End")):
                self._read_range(child, name)
            elif name in _AS_TEXT:
                self._add_text(Leaf(child), "")
            elif name not in _PROPERTIES:
                self._add(Leaf(child), _ROLES.get(name, Role.MARK))

    def _read_range(self, element: Element, name: str) -> None:
        """An end of a bookmark, or of the text that a comment is about."""
        key = name.removesuffix("Start").removesuffix("End"), attributes_of(element).get("id")
        if name.endswith("Start"):
            self._ranges[key] = self._add(Leaf(element), Role.OPEN)
            return
        code, opener = self._add(Leaf(element), Role.CLOSE), self._ranges.pop(key, None)
        if opener and opener.role == Role.OPEN and self._read[-2] is opener:
            self._read[-2:] = [Code(Role.MARK, opener.start, code.end)]
        else:
            code.opener = opener

    def _read_run(self, run: Element) -> None:
        look = self._styles.look_of(run)
        for child in run:
            leaf, name = Leaf(child, run, look), name_of(child)
            if name == "t" or name in _AS_TEXT:
                self._add_text(leaf, _AS_TEXT.get(name, child.text or ""))
            elif name == "ruby":  # the reading that it gives does not fit a translation
                base = child.xpath("*[local-name()='rubyBase']//*[local-name()='t']/text()")
                self._add_text(leaf, "".join(base))
            elif name == "fldChar":
                self._read_field_mark(leaf, attributes_of(child).get("fldCharType"))
            elif name == "br" and attributes_of(child).get("type") in ("page", "column"):
                self._add(leaf, Role.BOUNDARY)
            elif name != "rPr":
                if name == "instrText" and self._fields:
                    self._fields[-1].instruction += child.text or ""
                self._add(leaf, _ROLES.get(name, Role.MARK))

    def _read_field_mark(self, leaf: Leaf, kind: str | None) -> None:
        """A field is its beginning, an instruction, a separator, what it shows, and its end."""
        fields, code = self._fields, self._add(leaf, Role.BOUNDARY)
        parent = leaf.element.getparent().getparent()
        if kind == "begin":
            fields.append(_Field(code, parent, len(self._read) - 1, self._is_hidden()))
        elif fields:
            field = fields[-1] if kind == "separate" else fields.pop()
            field.has_result |= kind == "separate"
            if field.hidden or field.parent is not parent:  # then it cannot move as one thing
                return
            if not field.shows_text and kind != "separate":
                role = Role.WORD if field.has_result or "SYMBOL" in field.instruction else Role.MARK
                self._read[field.index :] = [Code(role, field.code.start, code.end)]
            elif field.shows_text and kind == "separate":
                field.code.role, field.code.end, field.code.is_link = Role.OPEN, code.end, True
                del self._read[field.index + 1 :]
            elif field.shows_text:
                code.role, code.opener = Role.CLOSE, field.code

    def rewrite(self, changes: list[Change]) -> None:
        for first, last, new in reversed(changes):
            self.pieces[first:last] = new
        holders = [self.element, *(leaf.element for leaf in self._leaves if leaf.nesting > 0)]
        for holder in holders:
            holder[:] = [child for child in holder if name_of(child) in _PROPERTIES]
        writer, look = _Writer(self.element), self._usual
        for piece in self.pieces:
            if isinstance(piece, Wording):
                writer.text(piece, self._leaves[piece.start] if piece.start >= 0 else look)
            elif piece in self._looks or piece.opener in self._looks:
                look = self._looks.get(piece, self._usual)
            else:
                for leaf in self._leaves[piece.start : piece.end]:
                    writer.leaf(leaf)


class _Writer:
    """Elements are moved, never copied, so a text box in a paragraph can be rewritten before or after it."""

    def __init__(self, paragraph: Element) -> None:
        self._holders = [paragraph]
        self._run: Element = None
        self._pattern: Element = None  # the run that it was made from

    def leaf(self, leaf: Leaf) -> None:
        if leaf.run is not None:
            self._run_like(leaf.run).append(leaf.element)
            return
        self._run = None
        if leaf.nesting < 0:
            self._holders.pop()
        else:
            self._holders[-1].append(leaf.element)
            if leaf.nesting:
                self._holders.append(leaf.element)

    def text(self, text: Wording, leaf: Leaf) -> None:
        if text.start >= 0 and name_of(leaf.element) != "t":
            if leaf.run is None or leaf.element.getparent() is leaf.run:  # not yet moved for an earlier part
                self.leaf(leaf)
            return
        run = self._run_like(leaf.run)
        if text.start < 0:
            fit_to_script(run, text.text)
        if not len(run) or name_of(run[-1]) != "t":
            run.append(run.makeelement(_sibling(run, "t")))
        run[-1].text = (run[-1].text or "") + text.text
        run[-1].set(_SPACE, "preserve")

    def _run_like(self, pattern: Element) -> Element:
        if self._run is None or pattern is not self._pattern:
            self._pattern, self._run = pattern, pattern.makeelement(pattern.tag, pattern.attrib)
            self._holders[-1].append(self._run)
            self._run.extend(map(deepcopy, pattern.iterfind("{*}rPr")))
        return self._run
