"""Translation memories in TMX."""

from collections.abc import Iterator

from nmt.formats.columns.records import TextRecord, pick_from_records
from nmt.formats.reader import ParallelText, ReadOptions
from nmt.formats.safe_xml import XmlReader
from nmt.text.languages import closeness
from nmt.text.lines import InputFile

NATIVE_CODE = {"bpt", "ept", "it", "ph", "ut"}  # these hold the original document's markup, not text


def read_tmx(path: InputFile, options: ReadOptions) -> ParallelText:
    reader = XmlReader(path, options, {"header", "tu"})
    records = _newest(tmx_records(reader)) if is_corrections(path, options) else tmx_records(reader)
    return pick_from_records(records, path, options, reader.remarks, "TMX", by_language=True)


def is_corrections(path: InputFile, options: ReadOptions) -> bool:
    """Whether `nmt serve` began it. What `nmt translate` writes names the machine as its author."""
    first = next((unit for unit, _ in XmlReader(path, options, {"header", "tu"}).units()), None)
    return bool(first and first["creationtool"] == "nmt" and not first["creationid"])


def _newest(records: Iterator[TextRecord]) -> Iterator[TextRecord]:
    """A later correction replaces an earlier one of its source."""
    newest: dict[object, TextRecord] = {}
    for line, texts in records:
        key = *texts, next(iter(texts.values()), "")
        newest.pop(key, None)
        newest[key] = line, texts
    yield from newest.values()


def tmx_records(reader: XmlReader) -> Iterator[TextRecord]:
    """Each translation unit's segments by language, the source language first."""
    usual_source = ""
    for unit, _ in reader.units():
        if unit.name == "header":
            usual_source = unit["srclang"]
            continue
        source = usual_source if unit["srclang"] in ("", "*all*") else unit["srclang"]
        variants, texts = list(unit.find("tuv")), dict[str, str]()
        for variant in sorted(variants, key=lambda each: -closeness(source, each["lang"])):
            for segment in variant.find("seg"):
                texts.setdefault(variant["lang"], reader.segment(segment, NATIVE_CODE))
        changers = [each["changeid"] for each in (unit, *variants) if each["changeid"]]
        makers = changers or [each["creationid"] for each in (unit, *variants)]
        if not reader.options.keeps_mt and any(maker.upper().startswith("MT!") for maker in makers):
            reader.remarks.leave_out(unit.line, reader.options.by_machine, list(texts.values()))
        else:
            dates = [each[name] for each in (unit, *variants) for name in ("changedate", "creationdate")]
            if reader.options.keeps_dates and (date := max(dates).replace("-", "").replace(":", "")):
                reader.remarks.dates.update({(unit.line, text): date for text in texts.values()})
            yield unit.line, texts
