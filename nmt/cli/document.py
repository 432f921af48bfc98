"""`nmt document`: the same document, with its text translated."""

import argparse
import logging
from collections.abc import Sequence
from pathlib import Path

from nmt.cli import streams
from nmt.cli.flags import add_translation_flags, asked_options
from nmt.cli.outputs import open_output
from nmt.documents.formats import (
    MAX_DOCUMENT,
    SUFFIXES,
    DocumentJob,
    Review,
    format_for,
    suffixes_like,
    translate_document,
)
from nmt.errors import UsageError
from nmt.storage.card import read_card
from nmt.system.terminal import logging_at
from nmt.translate.options import resolve_options

log = logging.getLogger(__name__)

SUMMARY = "Translate a document, and keep its layout."
EXAMPLE = """\
nmt document runs/de-en bericht.docx -o report.docx
nmt document runs/de-en hilfe.md -o help.md --glossary terms.tsv"""

LISTED = 20  # doubts


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "nmt document MODEL FILE -o FILE [options]"
    parser.add_argument("model", metavar="MODEL", help="Run or model folder.")
    parser.add_argument("input", type=Path, metavar="FILE", help=f"One of {' '.join(SUFFIXES)}")
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="- is standard output.")
    parser.add_argument("--force", action="store_true", help="Replace an output that exists.")
    add_translation_flags(parser)
    streams.add_machine_arguments(parser, "Of the document, if it names none and is not UTF-8.")
    parser.set_defaults(encoding=None)


def run(arguments: argparse.Namespace) -> None:
    format_for(str(arguments.input))
    name, kind = arguments.output, suffixes_like(str(arguments.input))
    if suffixes_like(name) not in (None, kind):
        raise UsageError(f"-o {name}: the translation is in the input's format, {arguments.input.suffix}")
    content = _read(arguments.input)
    merges = suffixes_like(name) == suffixes_like("a.po") and Path(name).is_file() and not arguments.force
    with open_output(name, arguments, may_replace=merges) as output:
        if merges and (earlier := _read(Path(name))):
            content = format_for(name).merged(
                earlier, name, content, str(arguments.input), arguments.encoding
            )
        output.buffer.write(_translated(content, arguments))


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        content = file.read(MAX_DOCUMENT + 1)
    if len(content) > MAX_DOCUMENT:
        raise UsageError(f"{path} is larger than the limit of {MAX_DOCUMENT:,} bytes")
    return content


def _translated(content: bytes, arguments: argparse.Namespace) -> bytes:
    from nmt.translate import limits
    from nmt.translate.translator import Translator, refuse_unreadable

    card = read_card(arguments.model)
    options = asked_options(arguments) | {"protect": True}
    resolve_options(card.search, options)
    streams.use_threads(arguments.threads)
    translator = Translator.load(arguments.model, device=arguments.device, fast=arguments.fast)
    translator.translate([], **options)  # refuses a bad tag, glossary or memory, whatever the document holds
    review = Review()

    def translate(lines: Sequence[str]) -> list[str]:
        refuse_unreadable(translator, lines, len(lines), arguments.input, options)
        found = streams.with_progress(translator.search(lines, **options), len(lines), arguments.output)
        return review.texts_of(lines, found)

    job = DocumentJob(
        str(arguments.input), translate, *card.langs_for(arguments.tag), arguments.encoding, review
    )
    # The limits' log numbers long passages as lines; they are among the doubts.
    with logging_at(logging.ERROR, name=limits.log.name):
        translated = translate_document(content, job)
    doubts = review.places()
    for doubt in [*doubts[:LISTED], *[f"and {len(doubts) - LISTED:,} more doubts"] * (len(doubts) > LISTED)]:
        log.warning(f"{arguments.input}: {doubt}")
    if review.status != "translated":
        log.warning(f"{arguments.input} is {'only ' * review.is_changed}{review.status}")
    return translated
