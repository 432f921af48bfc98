"""Checks subtitles, PO and XLIFF: a copy changes only what must be filled, and a model keeps the structure.

    python scripts/check_cues_and_messages.py MODEL FILE...

Results are read by other code than the one that writes them: ffmpeg, msgfmt, polib and lxml.
"""

import argparse
import logging
import re
import subprocess
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import polib
from lxml import etree

from nmt.documents.formats import DocumentJob, translate_document
from nmt.translate.translator import Translator


def subtitle_faults(source: bytes, result: bytes, is_copy: bool) -> Iterator[str]:
    """Of each cue as ffmpeg reads it: its times, whether it has text, and its notes, dashes and styles."""

    def cues(content: bytes) -> list[object]:
        kind = "webvtt" if b"WEBVTT" in content[:10] else "srt"
        command = ["ffmpeg", "-v", "error", "-f", kind, "-i", "-", "-f", "ass", "-"]
        text = subprocess.run(command, input=content, capture_output=True, check=True).stdout.decode()
        return [
            (times, bool(body), body.count("♪"), len(re.findall(r"(?:^|\\N|\})- ", body)), "\\an" in body)
            for times, body in re.findall(r"Dialogue: ((?:[^,]*,){9})([^\r\n]*)", text)
        ]

    if is_copy and result != source:
        yield "not the same bytes"
    before, after = cues(source), cues(result)
    yield from (f"{old} became {new}" for old, new in zip(before, after, strict=False) if old != new)
    if len(before) != len(after):
        yield f"{len(before)} cues became {len(after)}"


def po_faults(source: bytes, result: bytes, is_copy: bool) -> Iterator[str]:
    def entries(content: bytes) -> Any:
        return polib.pofile(content.decode(polib.detect_encoding(content)))

    for old, new in zip(entries(source), entries(result), strict=True):
        texts = [new.msgstr, *new.msgstr_plural.values()][bool(new.msgid_plural) :]
        if old.obsolete or old.msgstr or (old.msgstr_plural and all(old.msgstr_plural.values())):
            yield from [f"line {old.linenum}: changed"] * (str(old) != str(new))
        elif not all(texts) or not new.fuzzy:
            yield from [f"line {old.linenum}: not filled"] * ("translator" not in old.msgid)
        elif (
            is_copy and not any(old.msgstr_plural.values()) and not {*texts} <= {old.msgid, old.msgid_plural}
        ):
            yield f"line {old.linenum}: no copy"
    checked = subprocess.run("msgfmt -c --use-fuzzy -o - -".split(), input=result, capture_output=True)  # noqa: SIM905
    if checked.returncode:
        yield from (line for line in checked.stderr.decode().splitlines() if "warning" not in line)


def xliff_faults(source: bytes, result: bytes, is_copy: bool) -> Iterator[str]:
    def tags(element: Any) -> Counter[object]:
        return Counter((each.tag, *each.items()) for each in element.iterdescendants())

    def text(element: Any) -> str:
        return "" if element is None else "".join(element.itertext())

    units = (etree.XML(content).iter("{*}trans-unit", "{*}segment") for content in (source, result))
    for old, new in zip(*units, strict=True):
        before, after, own = old.find("{*}target"), new.find("{*}target"), old.find("{*}seg-source")
        own = old.find("{*}source") if own is None else own
        if text(before) not in ("", text(own)):
            yield from [f"line {old.sourceline}: changed"] * (text(before) != text(after))
        elif after is None or tags(after) != tags(own) or (is_copy and text(after) != text(own)):
            yield f"line {old.sourceline}: the target is unlike its source"


FAULTS = {".srt": subtitle_faults, ".vtt": subtitle_faults, ".po": po_faults, ".pot": po_faults}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--target-language", help="For plural rules, whatever the model's is.")
    arguments = parser.parse_args()
    logging.basicConfig(format="  %(message)s")
    translator, counts = Translator.load(arguments.model), Counter[str]()

    def translate(lines: Sequence[str]) -> list[str]:
        counts["passages"] += len(lines)
        return translator.translate(lines, protect=True)

    for path in arguments.files:
        content, faults_of = path.read_bytes(), FAULTS.get(path.suffix, xliff_faults)
        counts["files"] += 1
        for name, way in (("right when copied", list), ("right when translated", translate)):
            result = translate_document(content, DocumentJob(str(path), way, None, arguments.target_language))
            faults = list(faults_of(content, result, way is list))
            counts[name] += not faults
            if faults:
                print(f"{path} is not {name}, in {len(faults):,} places:", *faults[:3], sep="\n  ")
    print(", ".join(f"{count:,} {name}" for name, count in counts.items()))
    return int(not counts["files"] == counts["right when copied"] == counts["right when translated"])


if __name__ == "__main__":
    raise SystemExit(main())
