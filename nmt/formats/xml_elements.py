"""XML elements as trees, with their places in the text, so that all that is not edited stays to the byte."""

import html
import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field

from nmt.text.words import UNSPACED_CHARACTER

_MARKUP = re.compile(
    r"""<!\[CDATA\[.*?\]\]> | <\?xml\s.*?\?> | (?P<comment><!--.*?--> | <\?.*?\?>)
    | <!(?>[^>"'\[]|"[^"]*+"|'[^']*+')*+[>\[] | (?P<tag><(?>[^>"']|"[^"]*+"|'[^']*+')*+>)""",
    re.VERBOSE | re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""\s([^\s=]++)\s*+=\s*+("[^"]*+"|'[^']*+')""")
FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_SPACES = re.compile(r"[ \t\r\n]+")
_BREAK = re.compile(
    r"</?(?:\w+:)?(?:br|cr|tab|hr|p|div|li|td|th|tr|h[1-6])\b|\\(?:line|par|tab|[ntr])(?![a-z])|[\n\t]|&nbsp;"
    r"|(?:^|x-)(?:lb|pb|cb|br|tab|line-?break|newline|softreturn)$",
    re.IGNORECASE,
)
_HINTS = ("type", "ctype", "subtype", "equiv-text", "equiv", "disp")  # attributes that tell what a code is
_GLUED = re.compile(r"(?:[^\W_]|[.,;:!?])[^\W_]")
_FORMATTING = re.compile(r"</?(?:[biua]|em|strong|span|font|su[bp]|cf|w:r)\b|^[{}]\\|^[{}]$|shy|soft.?hyphen")


def xml_text(text: str, quoted: bool = False) -> str:
    """For writing between tags, or with `quoted` between double quotes. What XML forbids becomes a space."""
    text = html.escape(FORBIDDEN.sub(" ", text), quote=False).replace("\r", "&#13;")
    return text.replace('"', "&quot;") if quoted else text


def tags_in(source: str) -> Iterator[re.Match[str]]:
    """The place of each tag, comment and instruction that an `XmlReader` reports."""
    return (found for found in _MARKUP.finditer(source) if found.lastgroup)


@dataclass(slots=True, eq=False)
class XmlElement:
    """Its names are as an `XmlReader` gives them. A comment or an instruction has none."""

    name: str
    attributes: dict[str, str]
    line: int = 0
    children: list["XmlElement | str"] = field(default_factory=list)
    tag: str = ""  # that starts it, as it is written
    start: int = 0
    inner_end: int = 0
    end: int = 0

    def __getitem__(self, attribute: str) -> str:
        """Empty if it has none."""
        return self.attributes.get(attribute, "")

    @property
    def inner_start(self) -> int:
        return self.start + len(self.tag)

    @property
    def written_name(self) -> str:
        return re.split(r"[\s/>]", self.tag, maxsplit=1)[0][1:]

    @property
    def text(self) -> str:
        """That of the elements inside it too."""
        return "".join(child if isinstance(child, str) else child.text for child in self.children)

    def elements(self) -> list["XmlElement"]:
        return [child for child in self.children if isinstance(child, XmlElement)]

    def find(self, *names: str) -> Iterator["XmlElement"]:
        """The outermost inside it that have one of these names."""
        for child in self.children:
            if not isinstance(child, str):
                yield from [child] if child.name in names else child.find(*names)

    def without_codes(self, codes: Container[str]) -> str:
        """Its text on one line. Inline codes hold the original document's markup, and may part two words."""
        text, after_code = "", False
        for part in self._parts(codes):
            if isinstance(part, XmlElement):
                hints = [part.text[:200].strip(" "), *(part[key].removeprefix("xlf:") for key in _HINTS)]
                if not any(map(_BREAK.search, hints)):
                    after_code |= part.name in ("ph", "x", "cp") and not any(map(_FORMATTING.search, hints))
                    continue
                part = " "
            is_glued = after_code and _GLUED.fullmatch(between := text[-1:] + part[:1])
            text += f" {part}" if is_glued and not UNSPACED_CHARACTER.search(between) else part
            after_code = False
        return (text if text.isprintable() and "  " not in text else _SPACES.sub(" ", text)).strip()

    def _parts(self, codes: Container[str]) -> Iterator["XmlElement | str"]:
        for child in self.children:
            yield from [child] if isinstance(child, str) or child.name in codes else child._parts(codes)

    def opening(self, values: dict[str, str]) -> str:
        """Its start tag with these attributes, and never as an empty element's."""
        tag = self.tag[:-1].removesuffix("/")
        waiting = {name: f' {name}="{xml_text(value, quoted=True)}"' for name, value in values.items()}
        tag = _ATTRIBUTE.sub(lambda found: waiting.pop(found[1], found[0]), tag)
        return f"{tag.rstrip()}{''.join(waiting.values())}>"

    def holding(self, content: str, values: dict[str, str]) -> str:
        return f"{self.opening(values)}{content}</{self.written_name}>"
