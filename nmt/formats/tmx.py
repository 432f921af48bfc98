"""Translation memories in TMX."""

from nmt.formats.columns.records import TextRecord, pick_from_records
from nmt.formats.reader import ParallelText, ReadOptions
from nmt.formats.safe_xml import InlineText, XmlReader
from nmt.text.languages import closeness
from nmt.text.lines import InputFile

NATIVE_CODE = {"bpt", "ept", "it", "ph", "ut"}  # these hold the original document's markup, not text
MACHINE_TRANSLATED = "marked as a machine translation, whose faults a model would learn"


def read_tmx(path: InputFile, options: ReadOptions) -> ParallelText:
    reader = _TmxReader(path, options)
    return pick_from_records(reader.items(), path, options, reader.remarks, "TMX", by_language=True)


class _TmxReader(XmlReader[TextRecord]):
    """Collects each translation unit's segments by language, the source language first."""

    usual_source = source = language = ""
    unit_line, by_machine = 0, False
    segment: InlineText | None = None

    def __init__(self, path: InputFile, options: ReadOptions) -> None:
        super().__init__(path, options)
        self.unit: dict[str, str] = {}

    def start(self, name: str, attributes: dict[str, str]) -> None:
        if self.segment:
            if name in NATIVE_CODE:
                self.segment.open_code(attributes, stands_alone=name == "ph")
        elif name == "seg":
            self.segment = InlineText(self)
        elif name == "header":
            self.usual_source = attributes.get("srclang", "")
        elif name in ("tu", "tuv"):
            if name == "tu":
                own = attributes.get("srclang", "*all*")
                self.unit_line, self.by_machine = self.line, False
                self.source = self.usual_source if own == "*all*" else own
            self.language = attributes.get("lang", "")
            self.by_machine |= any(
                attributes.get(key, "").upper().startswith("MT!") for key in ("creationid", "changeid")
            )

    def end(self, name: str) -> None:
        if self.segment and name == "seg":
            self.unit.setdefault(self.language, str(self.segment))
            self.segment = None
        elif self.segment:
            self.segment.close_element()
        elif name == "tu":
            order = sorted(self.unit, key=lambda language: -closeness(self.source, language))
            self.finished.append((self.unit_line, {language: self.unit[language] for language in order}))
            self.unit = {}
            if self.by_machine and not self.options.for_model:
                self.remarks.count(self.unit_line, MACHINE_TRANSLATED)

    def text(self, text: str) -> None:
        if self.segment:
            self.segment.add(text)
