"""XLIFF 1.2 and 2, also as translation tools extend them."""

from nmt.formats.columns.records import TextRecord, pick_from_records
from nmt.formats.reader import ParallelText, ReadOptions
from nmt.formats.safe_xml import InlineText, XmlReader
from nmt.formats.tmx import MACHINE_TRANSLATED
from nmt.text.lines import InputFile

CODES = {"bpt", "ept", "it", "ph", "x", "bx", "ex", "sc", "ec", "cp"}
# These have sources and targets of their own, which are suggestions, spaces or older versions.
ASIDES = {"alt-trans", "matches", "ignorable", "bin-unit", "header", "notes", "changetrack", "resourcedata"}
UNTRANSLATED = {"new", "needs-translation"}
NEEDS_REVIEW = "nmt:needs-review"  # our own sub-state, since version 2 has none for it


def read_xliff(path: InputFile, options: ReadOptions) -> ParallelText:
    reader = _XliffReader(path, options)
    return pick_from_records(reader.items(), path, options, reader.remarks, "XLIFF", by_language=True)


class _XliffReader(XmlReader[TextRecord]):
    """A unit is 1.2's `trans-unit` or 2's `segment`. Where 1.2 marks sentences on both sides, each is one."""

    unit_line = aside_depth = frozen_depth = sentence_depth = 0
    part = state = ""  # `part` is source, seg-source or target while the reader is inside one
    by_machine = False

    def __init__(self, path: InputFile, options: ReadOptions) -> None:
        super().__init__(path, options)
        self.langs = {"source": "", "target": ""}
        self.unit_langs = dict(self.langs)
        self.texts: dict[str, InlineText] = {}
        self.sentences: dict[str, dict[str, InlineText]] = {}  # by part, then by mark
        self.open: list[InlineText] = []  # the part's, and a sentence's

    def start(self, name: str, attributes: dict[str, str]) -> None:
        if self.aside_depth or name in ASIDES:
            self.aside_depth = self.aside_depth or self.depth
        elif self.part:
            self._start_inline(name, attributes)
        else:
            self._start_structure(name, attributes)

    def _start_structure(self, name: str, attributes: dict[str, str]) -> None:
        for side, keys in (
            ("source", ("source-language", "srclang")),
            ("target", ("target-language", "trglang")),
        ):
            if name in ("xliff", "file"):
                self.langs[side] = attributes.get(keys[0]) or attributes.get(keys[1]) or self.langs[side]
        if attributes.get("translate") == "no":
            self.frozen_depth = self.frozen_depth or self.depth
        if name in ("trans-unit", "segment"):
            self.unit_line, self.texts, self.sentences = self.line, {}, {}
            self.unit_langs, self.state, self.by_machine = dict(self.langs), "", False
        elif name in ("source", "seg-source", "target"):
            self.part, self.open = name, [InlineText(self)]
            self.texts[name], self.sentences[name] = self.open[0], {}
            self.unit_langs[name] = attributes.get("lang") or self.langs.get(name, "")
        if name in ("segment", "target"):
            self.state = attributes.get("state", self.state)
        origin = attributes.get("state-qualifier") or attributes.get("origin") or attributes.get("substate")
        self.by_machine |= origin in ("mt-suggestion", "leveraged-mt", "mt", "nmt", NEEDS_REVIEW)

    def _start_inline(self, name: str, attributes: dict[str, str]) -> None:
        if name == "mrk" and attributes.get("mtype") == "seg" and not self.sentence_depth:
            self.sentence_depth = self.depth
            self.open.append(InlineText(self))
            self.sentences[self.part][attributes.get("mid", "")] = self.open[-1]
        elif name in CODES:
            for text in self.open:
                text.open_code(attributes, stands_alone=name in ("ph", "x", "cp"))

    def end(self, name: str) -> None:
        if self.aside_depth:
            self.aside_depth *= self.aside_depth != self.depth
        elif name == self.part:
            self.part, self.open, self.sentence_depth = "", [], 0
        elif self.sentence_depth == self.depth:
            self.sentence_depth, self.open = 0, self.open[:1]
        elif self.part:
            for text in self.open:
                text.close_element()
        elif name in ("trans-unit", "segment"):
            self._finish_unit()
        self.frozen_depth *= self.frozen_depth != self.depth

    def text(self, text: str) -> None:
        for each in self.open:
            each.add(text)

    def _finish_unit(self) -> None:
        sources, targets = self.sentences.get("seg-source", {}), self.sentences.get("target", {})
        if sources and sources.keys() == targets.keys():
            pairs = [(str(text), str(targets[mark])) for mark, text in sources.items()]
        else:
            pairs = [(str(self.texts.get("source", "")), str(self.texts.get("target", "")))]
        names = [self.unit_langs[side] or side for side in ("source", "target")]
        names = names if names[0] != names[1] else ["source", "target"]
        for pair in pairs:
            is_copy = self.state == "initial" and pair[0] == pair[1]
            if self.frozen_depth:
                self.remarks.leave_out(self.unit_line, "not to be translated", pair)
            elif self.options.side != 0 and (not pair[1] or self.state in UNTRANSLATED or is_copy):
                self.remarks.leave_out(self.unit_line, "untranslated", pair)
            else:
                self.finished.append((self.unit_line, dict(zip(names, pair, strict=True))))
                if self.by_machine and not self.options.for_model:
                    self.remarks.count(self.unit_line, MACHINE_TRANSLATED)
