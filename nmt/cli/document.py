"""`nmt document`: the same document, with its text translated."""

import argparse
import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from nmt.cli import streams
from nmt.cli.flags import add_translation_flags, asked_options
from nmt.cli.outputs import open_output, refuse_inputs
from nmt.documents.folders import destinations, language_of_output
from nmt.documents.formats import (
    MAX_DOCUMENT,
    ORIGINS,
    SUFFIXES,
    DocumentJob,
    Review,
    format_for,
    is_merged,
    suffixes_like,
    translate_document,
)
from nmt.errors import UsageError
from nmt.formats.messages import read_history, write_history
from nmt.storage.model_folder import StoredModel
from nmt.system.terminal import logging_at
from nmt.text.directions import Direction
from nmt.translate.direction_choice import DirectionChooser
from nmt.translate.options import resolve_options
from nmt.translate.results import Origin

log = logging.getLogger(__name__)

EXAMPLE = """\
nmt document runs/de-en bericht.docx -o report.docx
nmt document runs/de-en hilfe.md -o help.md --glossary terms.tsv
nmt document runs/en-de res/values -o res/values-de"""

LISTED = 20  # doubts


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "nmt document MODEL FILE -o FILE [options]"
    parser.add_argument("model", metavar="MODEL", help="Run or model folder.")
    parser.add_argument("input", type=Path, metavar="FILE", help=f"A folder, or one of {' '.join(SUFFIXES)}")
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="- is standard output.")
    parser.add_argument("--force", action="store_true", help="Replace an output that exists.")
    add_translation_flags(parser)
    streams.add_machine_arguments(parser, "Of the document, if it names none and is not UTF-8.")
    parser.set_defaults(encoding=None)


def run(arguments: argparse.Namespace) -> None:
    document, name, model = arguments.input, arguments.output, StoredModel(arguments.model)
    resolve_options(model.card.search, options := asked_options(arguments) | {"protect": True})
    chooser = DirectionChooser(model)
    direction = chooser.asked(arguments.to, arguments.tag) or _told_by_text(chooser, arguments)
    langs, options["tag"] = direction.langs, direction.tag
    places = _places(document, name, langs)
    translate, errors, counts = _translating(arguments, options), [], Counter[Origin]()
    for each, output in places.items():
        review = Review()
        job = DocumentJob(str(each), partial(translate, each, review), *langs, arguments.encoding, review)
        try:
            _write(job, output, arguments)
            counts += review.counts
        except UsageError as error:
            errors.append(str(error))
    origins = ", ".join(f"{counts[origin]:,} {said}" for origin, said in ORIGINS.items() if counts[origin])
    if len(errors) < len(places):
        log.info(f"Passages translated: {origins or 'none'}")
    if errors:
        raise UsageError(
            "\n  ".join([f"{len(errors):,} of {len(places):,} files failed:"] * document.is_dir() + errors)
        )


def _told_by_text(chooser: DirectionChooser, arguments: argparse.Namespace) -> Direction:
    """A folder may hold both languages."""
    document, seen = arguments.input, list[str]()

    def note(lines: Sequence[str]) -> list[str]:
        seen.extend(lines)
        return list(lines)

    if document.is_dir():
        raise UsageError(f"{document} is a folder, and this model has several targets; choose one with --to")
    with logging_at(logging.ERROR):
        translate_document(_read(document), DocumentJob(str(document), note, encoding=arguments.encoding))
    return chooser.of_text(seen)


def _places(document: Path, name: str, langs: tuple[str, str]) -> dict[Path, str]:
    """Each document's output."""
    if document.is_dir():
        if name == streams.STANDARD_STREAM or Path(name).is_file():
            raise UsageError(f"-o {name}: the translation of a folder is a folder")
        return destinations(document, Path(name), *langs)
    format_for(str(document))
    if suffixes_like(name) not in (None, suffixes_like(str(document))):
        raise UsageError(f"-o {name}: the translation is in the input's format, {document.suffix}")
    return {document: name}


def _translating(arguments: argparse.Namespace, options: dict[str, Any]) -> Callable[..., list[str]]:
    from nmt.translate.translator import Translator, refuse_unreadable

    streams.use_threads(arguments.threads)
    translator = Translator.load(arguments.model, device=arguments.device, fast=arguments.fast)
    translator.translate([], **options)  # refuses a bad tag, glossary or memory, whatever the document holds

    def translate(document: Path, review: Review, lines: Sequence[str]) -> list[str]:
        refuse_unreadable(translator, lines, len(lines), document, options)
        found = streams.with_progress(translator.search(lines, **options), len(lines), arguments.output)
        return review.texts_of(lines, found)

    return translate


def _write(job: DocumentJob, name: str, arguments: argparse.Namespace) -> None:
    content, path = _read(document := Path(job.name)), Path(name)
    is_kept = is_merged(name) and not streams.is_stream(name)
    if is_kept:
        job = replace(job, target_language=language_of_output(document, path, job))
    if is_kept and path.is_file() and not arguments.force and (earlier := _read(path)):
        job = replace(job, earlier=(name, earlier), history=read_history(path))
    is_in_place = job.earlier and path.suffix.lower() == ".xcstrings"  # which holds all languages
    read = argparse.Namespace(**vars(arguments) | {"input": None if is_in_place else document})
    if arguments.input.is_dir():
        refuse_inputs("-o", name, read)
        path.parent.mkdir(parents=True, exist_ok=True)
    with open_output(name, read, may_replace=bool(job.earlier)) as output:
        output.buffer.write(_translated(content, job))
    if is_kept and job.history:  # last, since a draft that it lacks is safe, as a person's
        write_history(path, job.history)


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        content = file.read(MAX_DOCUMENT + 1)
    if len(content) > MAX_DOCUMENT:
        raise UsageError(f"{path} is larger than the limit of {MAX_DOCUMENT:,} bytes")
    return content


def _translated(content: bytes, job: DocumentJob) -> bytes:
    from nmt.translate import limits

    # The limits' log numbers long passages as lines; they are among the doubts.
    with logging_at(logging.ERROR, name=limits.log.name):
        translated, review = translate_document(content, job), job.review
    doubts = review.places()
    for doubt in [*doubts[:LISTED], *[f"and {len(doubts) - LISTED:,} more doubts"] * (len(doubts) > LISTED)]:
        log.warning(f"{job.name}: {doubt}")
    if review.status != "translated" and (review.is_changed or not job.earlier):
        log.warning(f"{job.name} is {'only ' * review.is_changed}{review.status}")
    return translated
