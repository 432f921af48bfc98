"""`nmt report`: writes one page on one or more runs."""

import argparse
import logging
from itertools import chain
from pathlib import Path

from nmt.cli.outputs import open_output
from nmt.cli.streams import STANDARD_STREAM

EXAMPLE = """\
nmt report runs/demo
nmt report runs/narrow runs/wide -o widths.html"""

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("runs", nargs="+", type=Path, metavar="RUN", help="a run or boost folder; it may still be training")
    add("-o", "--output", default="report.html", metavar="FILE", help="else %(default)s; - is stdout")
    add("--sentences", action="store_true", help="also show some validation sentences, and their attention")


def run(arguments: argparse.Namespace) -> None:
    from nmt.reporting.page import report_page
    from nmt.storage.boost_record import read_boost_record, stage_folders
    from nmt.storage.history import read_run

    boosts = {path: record for path in arguments.runs if (record := read_boost_record(path))}
    nested = (stage_folders(path, boosts[path]) if path in boosts else [path] for path in arguments.runs)
    folders = {folder.resolve(): folder for folder in chain.from_iterable(nested)}  # each once
    runs = list(map(read_run, folders.values()))
    with open_output(arguments.output, arguments) as output:
        output.write(report_page(runs, boosts, arguments.sentences))
    if arguments.output != STANDARD_STREAM:
        logger.info(f"Wrote {arguments.output}")
