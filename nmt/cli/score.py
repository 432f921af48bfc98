"""`nmt score`: how likely a model finds each given translation."""

import argparse

from nmt.cli import streams
from nmt.cli.outputs import open_output
from nmt.cli.scored_texts import direction_of_files, open_sides, report_reading
from nmt.cli.streams import STANDARD_STREAM, count_lines, with_progress
from nmt.errors import UsageError
from nmt.translate.options import TranslateOptions

EXAMPLE = "nmt score runs/de-en --src crawl.de --tgt crawl.en --per-piece -o crawl.scores"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "nmt score MODEL... --src FILE --tgt FILE [options]"
    add = parser.add_argument
    add("models", nargs="+", metavar="MODEL", help="Run or model folder; several are an ensemble.")
    add("--src", required=True, metavar="FILE", help="The sources, in any format that training reads.")
    add("--tgt", required=True, metavar="FILE", help="Their translations.")
    add("-o", "--output", default=STANDARD_STREAM, metavar="FILE", help="Else standard output.")
    add("--per-piece", action="store_true", help="Divide by the target's number of pieces.")
    for name in ("to", "tag"):
        add(f"--{name}", help=TranslateOptions.model_fields[name].description)
    streams.add_machine_arguments(parser)
    parser.set_defaults(encoding=None)  # so that naming even the default overrides what a file declares


def run(arguments: argparse.Namespace) -> None:
    from nmt.storage.model_folder import StoredModel
    from nmt.translate.translator import Translator

    if (arguments.src, arguments.tgt) == (STANDARD_STREAM, STANDARD_STREAM):
        raise UsageError("--src and --tgt cannot both be standard input")
    asked, langs = direction_of_files(
        StoredModel(arguments.models[0]), arguments.src, arguments.tgt, arguments.to, arguments.tag
    )
    sources, targets = (_count(arguments, flag, langs) for flag in ("src", "tgt"))
    if sources is not None and targets is not None and sources != targets:
        raise UsageError(f"{arguments.src} has {sources:,} lines, but {arguments.tgt} has {targets:,}")

    with open_output(arguments.output, arguments) as output:
        streams.use_threads(arguments.threads)
        translator = Translator.load(*arguments.models, device=arguments.device)
        source = open_sides(arguments.src, "src", arguments.encoding, langs)[0]
        target = open_sides(arguments.tgt, "ref", arguments.encoding, langs)[0]
        target.follow(source)
        scores = translator.score(source.lines, target.lines, tag=asked and asked.tag)
        for score in with_progress(scores, sources or targets, arguments.output):
            output.write(f"{score.log_probability / (score.tokens if arguments.per_piece else 1):.4f}\n")


def _count(arguments: argparse.Namespace, flag: str, langs: tuple[str, str]) -> int | None:
    """Reads a file through, so that its faults show before any work."""
    name = getattr(arguments, flag)
    if name == STANDARD_STREAM or streams.is_stream(name):
        return count_lines(name, arguments.encoding or "utf-8")
    side, *others = open_sides(name, "src" if flag == "src" else "ref", arguments.encoding, langs)
    count = sum(1 for _ in side.lines)
    if others:
        side.remarks.doubts.append(f"only {side.name} is scored of the {len(others) + 1} texts in its file")
    report_reading(side, f"--{flag}")
    return count
