"""XML elements as trees, with their places in the text, so that all that is not edited stays to the byte."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from nmt.formats.safe_xml import xml_text

_MARKUP = re.compile(
    r"""<!\[CDATA\[.*?\]\]> | <\?xml\s.*?\?> | (?P<comment><!--.*?--> | <\?.*?\?>)
    | <!(?:[^>"'\[]|"[^"]*+"|'[^']*+')*+[>\[] | (?P<tag><(?:[^>"']|"[^"]*+"|'[^']*+')*+>)""",
    re.VERBOSE | re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""\s([^\s=]++)\s*+=\s*+("[^"]*+"|'[^']*+')""")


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

    def opening(self, values: dict[str, str]) -> str:
        """Its start tag with these attributes, and never as an empty element's."""
        tag = self.tag[:-1].removesuffix("/")
        waiting = {name: f' {name}="{xml_text(value, quoted=True)}"' for name, value in values.items()}
        tag = _ATTRIBUTE.sub(lambda found: waiting.pop(found[1], found[0]), tag)
        return f"{tag.rstrip()}{''.join(waiting.values())}>"

    def holding(self, content: str, values: dict[str, str]) -> str:
        return f"{self.opening(values)}{content}</{self.written_name}>"
