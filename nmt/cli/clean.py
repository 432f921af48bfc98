"""`nmt clean`: mends a corpus where that is certain, and removes its other faults."""

import argparse
import logging
import tempfile
from contextlib import ExitStack
from pathlib import Path

from nmt.cli.flags import add_reading_arguments, data_config
from nmt.cli.outputs import open_output
from nmt.errors import UsageError
from nmt.text.languages import unpacked_name

log = logging.getLogger(__name__)

EXAMPLE = """\
nmt clean --train corpus.de corpus.en --exclude test.de -o kept.tsv --rejected rejected.tsv
nmt clean --train book.de book.en --align -o book.tsv"""

SEPARATORS = {".tsv": "\t", ".txt": "\t", ".csv": ","}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "nmt clean --train FILE [FILE] -o KEPT.tsv [options]"
    add_reading_arguments(parser)
    add = parser.add_argument
    add("--align", action="store_true", help="split two running texts into sentences, and pair those")
    add(
        "--exclude",
        action="extend",
        nargs="+",
        default=[],
        type=Path,
        metavar="FILE",
        help="remove pairs that have a sentence of this file, such as a test set; may be repeated",
    )
    add("-o", "--output", required=True, type=Path, metavar="KEPT.tsv", help="the kept pairs")
    add("--rejected", type=Path, metavar="REJECTED.tsv", help="the rest, each with its file, line and reason")
    add("--force", action="store_true", help="replace outputs that exist")


def run(arguments: argparse.Namespace) -> None:
    from nmt.cleaning.cleaner import Cleaner
    from nmt.cleaning.inputs import read_excluded, store_corpora
    from nmt.cleaning.line_filters import spelling_key
    from nmt.cleaning.row_store import RowStore
    from nmt.cleaning.summary import CleaningSummary, RejectedTable
    from nmt.corpus.corpora import locate
    from nmt.corpus.direction import unused_options
    from nmt.formats.tables import tsv_header, tsv_row

    data = data_config(arguments)
    found = locate(data)
    corpora = found.train
    for warning in unused_options(found, arguments.exclude):
        log.warning(warning)
    _check_names(arguments)
    inputs = [path for corpus in corpora for path in corpus.paths]
    excluded, summary = read_excluded(arguments.exclude, data.encoding), CleaningSummary()
    with ExitStack() as stack:
        kept = stack.enter_context(open_output(str(arguments.output), arguments, "-o", inputs, False))
        rejected = None
        if path := arguments.rejected:
            file = stack.enter_context(open_output(str(path), arguments, "--rejected", inputs, False))
            rejected = RejectedTable(file, SEPARATORS[unpacked_name(path).suffix.lower()])
        # Beside the output, because the system's temporary folder may be memory.
        store = RowStore(stack.enter_context(tempfile.TemporaryFile(dir=arguments.output.resolve().parent)))
        langs, scored = store_corpora(corpora, store, arguments.align)
        excluded |= scored
        kept.write(tsv_header(langs))
        cleaner = Cleaner(store)
        if doubt := cleaner.pairing.doubt:
            log.warning(f"{doubt}, so no pair is removed for its words")
        for outcome in cleaner.outcomes(
            lambda pair: bool(excluded and excluded & {*map(spelling_key, pair)})
        ):
            summary.add(outcome)
            if not outcome.removed:
                kept.write(tsv_row(outcome.pair))
            elif rejected:
                rejected.add(outcome)
        print(summary.table(name_files=len(corpora) > 1 or arguments.align))
        if not summary.kept:
            raise UsageError("no pair is left, so nothing was written")


def _check_names(arguments: argparse.Namespace) -> None:
    if arguments.rejected and arguments.rejected.resolve() == arguments.output.resolve():
        raise UsageError(
            f"--rejected {arguments.rejected} is also the file of kept pairs; choose another name"
        )
    for flag, path, suffixes in (
        ("-o", arguments.output, (".tsv", ".txt")),
        ("--rejected", arguments.rejected, tuple(SEPARATORS)),
    ):
        if path and unpacked_name(path).suffix.lower() not in suffixes:
            raise UsageError(f"{flag} {path} will be a table: end its name with {' or '.join(suffixes)}")
