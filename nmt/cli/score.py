"""`nmt score`: how likely a model finds each given translation."""

import argparse

from nmt.cli import streams
from nmt.cli.streams import STANDARD_STREAM, count_lines, open_lines, open_output, with_progress
from nmt.errors import UsageError
from nmt.translate.options import TranslateOptions

SUMMARY = "Print the log-probability of each sentence pair."
EXAMPLE = "nmt score runs/de-en --src crawl.de --tgt crawl.en --per-piece -o crawl.scores"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "nmt score MODEL... --src FILE --tgt FILE [options]"
    parser.add_argument(
        "models", nargs="+", metavar="MODEL", help="Run or model folder; several are an ensemble."
    )
    parser.add_argument("--src", required=True, metavar="FILE", help="The sources, one on each line.")
    parser.add_argument("--tgt", required=True, metavar="FILE", help="Their translations.")
    parser.add_argument(
        "-o", "--output", default=STANDARD_STREAM, metavar="FILE", help="Else standard output."
    )
    parser.add_argument("--per-piece", action="store_true", help="Divide by the target's number of pieces.")
    parser.add_argument("--tag", help=TranslateOptions.model_fields["tag"].description)
    streams.add_machine_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    names = (arguments.src, arguments.tgt)
    if names == (STANDARD_STREAM, STANDARD_STREAM):
        raise UsageError("--src and --tgt cannot both be standard input")
    sources, targets = (count_lines(name, arguments.encoding) for name in names)
    if sources is not None and targets is not None and sources != targets:
        raise UsageError(f"{arguments.src} has {sources:,} lines, but {arguments.tgt} has {targets:,}")

    with open_output(arguments.output) as output:
        from nmt.translate.translator import Translator

        streams.use_threads(arguments.threads)
        translator = Translator.load(*arguments.models, device=arguments.device)
        scores = translator.score(
            *(open_lines(name, arguments.encoding) for name in names), tag=arguments.tag
        )
        for score in with_progress(scores, sources or targets, arguments.output):
            output.write(f"{score.log_probability / (score.tokens if arguments.per_piece else 1):.4f}\n")
