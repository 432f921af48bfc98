"""`nmt document`: the same document, with its text translated."""

import argparse
import logging
import re
from collections.abc import Sequence
from pathlib import Path

from nmt.cli import streams
from nmt.documents.formats import (
    MAX_DOCUMENT,
    SUFFIXES,
    DocumentJob,
    format_for,
    suffixes_like,
    translate_document,
)
from nmt.errors import UsageError
from nmt.storage.card import read_card
from nmt.system.terminal import logging_at
from nmt.translate.options import TranslateOptions, flag, resolve_options

log = logging.getLogger(__name__)

SUMMARY = "Translate a document, and keep its layout."
EXAMPLE = """\
nmt document runs/de-en bericht.docx -o report.docx
nmt document runs/de-en hilfe.md -o help.md --glossary terms.tsv"""

OPTIONS = {
    "glossary": ("store", Path, "FILE"),
    "memory": ("append", Path, "FILE"),
    "protect_pattern": ("append", str, "REGEX"),
    "tag": ("store", str, "TEXT"),
    "beam": ("store", int, "N"),
}
QUOTED = 3  # passages for each kind of warning


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "nmt document MODEL FILE -o FILE [options]"
    parser.add_argument("model", metavar="MODEL", help="Run or model folder.")
    parser.add_argument("input", type=Path, metavar="FILE", help=f"One of {' '.join(SUFFIXES)}")
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="- is standard output.")
    for name, (action, kind, metavar) in OPTIONS.items():
        described = TranslateOptions.model_fields[name].description
        parser.add_argument(flag(name), action=action, type=kind, metavar=metavar, help=described)
    parser.add_argument("--fast", action="store_true", help="Trade a little quality for speed, on the CPU.")
    streams.add_machine_arguments(parser, "Of the document, if it names none and is not UTF-8.")
    parser.set_defaults(encoding=None)


def run(arguments: argparse.Namespace) -> None:
    format_for(str(arguments.input))
    with arguments.input.open("rb") as file:
        content = file.read(MAX_DOCUMENT + 1)
    if len(content) > MAX_DOCUMENT:
        raise UsageError(f"{arguments.input} is larger than the limit of {MAX_DOCUMENT:,} bytes")
    _check_output(arguments)
    with streams.open_output(arguments.output) as output:
        output.buffer.write(_translated(content, arguments))


def _translated(content: bytes, arguments: argparse.Namespace) -> bytes:
    from nmt.translate import limits
    from nmt.translate.translator import Translator

    card = read_card(arguments.model)
    options = {name: getattr(arguments, name) for name in OPTIONS} | {"protect": True}
    resolve_options(card.search, options)
    streams.use_threads(arguments.threads)
    translator = Translator.load(arguments.model, device=arguments.device, fast=arguments.fast)
    translator.translate([], **options)  # refuses a bad tag, glossary or memory, whatever the document holds
    doubts: dict[str, list[tuple[str, str]]] = {}
    counts: list[int] = []

    def translate(lines: Sequence[str]) -> list[str]:
        counts.append(len(lines))
        found = streams.with_progress(translator.search(lines, **options), len(lines), arguments.output)
        answers = []
        for line, (best, *_) in zip(lines, found, strict=True):
            answers.append(best.text)
            for name, detail in best.warnings.items():
                doubts.setdefault(name, []).append((line, detail))
        return answers

    job = DocumentJob(str(arguments.input), translate, *card.langs, encoding=arguments.encoding)
    # The limits' log numbers long passages as lines; they are among the doubts.
    with logging_at(logging.ERROR, name=limits.log.name):
        translated = translate_document(content, job)
    if not any(counts):
        log.warning(f"{arguments.input} has no text that is to be translated")
    _log(doubts)
    return translated


def _check_output(arguments: argparse.Namespace) -> None:
    name, path = arguments.output, Path(arguments.output)
    if name == streams.STANDARD_STREAM:
        return
    for read in filter(None, [arguments.input, arguments.glossary, *(arguments.memory or [])]):
        if path.exists() and read.exists() and path.samefile(read):
            raise UsageError(f"-o {name} would overwrite the input {read}; name another file")
    if suffixes_like(name) not in (None, suffixes_like(str(arguments.input))):
        raise UsageError(f"-o {name}: the translation is in the input's format, {arguments.input.suffix}")


def _log(doubts: dict[str, list[tuple[str, str]]]) -> None:
    """A line of the translator's is no line of the document, so passages are known by how they begin."""
    from nmt.translate.postprocess.checks import MEANINGS

    for name, found in sorted(doubts.items(), key=lambda each: -len(each[1])):
        quoted = [
            f"{re.sub('<[^<>]*>', '', line)[:40]!r} ({detail[:40]!r})" for line, detail in found[:QUOTED]
        ]
        places = ", ".join(quoted) + (", ..." if len(found) > QUOTED else "")
        log.warning(f"{MEANINGS[name]}, in {len(found):,} of the passages: {places}")
