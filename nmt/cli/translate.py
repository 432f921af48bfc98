"""`nmt translate`: one line out for each line in."""

import argparse
import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from nmt.cli import streams
from nmt.cli.flags import add_translation_flags, asked_options
from nmt.cli.outputs import open_output, refuse_inputs
from nmt.cli.streams import STANDARD_STREAM, count_lines, open_lines, with_progress
from nmt.errors import UsageError
from nmt.storage.card import read_card
from nmt.system.files import write_file
from nmt.translate.options import resolve_options
from nmt.translate.streaming import arrivals

if TYPE_CHECKING:
    from nmt.translate.results import Translation

log = logging.getLogger(__name__)

EXAMPLE = """\
nmt translate runs/de-en -i test.de -o test.en
echo "Ein Hund." | nmt translate runs/de-en --n-best 3 --format jsonl"""

DIGITS = 5  # of scores in JSON


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "nmt translate MODEL... [-i FILE] [-o FILE] [options]"
    parser.add_argument(
        "models", nargs="+", metavar="MODEL", help="Run or model folder; several are an ensemble."
    )
    parser.add_argument("-i", "--input", default=STANDARD_STREAM, metavar="FILE", help="Else standard input.")
    parser.add_argument(
        "-o", "--output", default=STANDARD_STREAM, metavar="FILE", help="Else standard output."
    )
    parser.add_argument(
        "--format",
        choices=("text", "jsonl", "tmx"),
        default="text",
        help="jsonl adds scores, alignments and warnings; tmx is a translation memory.",
    )
    parser.add_argument("--plot-attention", type=Path, metavar="FOLDER", help="Draw each line's attention.")
    streams.add_machine_arguments(parser)
    add_translation_flags(parser, but=())


def run(arguments: argparse.Namespace) -> None:
    from nmt.translate.postprocess.checks import WarningSummary
    from nmt.translate.translator import Translator, languages_of, refuse_unreadable

    options = asked_options(arguments) | {"encoding": arguments.encoding}
    resolve_options(read_card(arguments.models[0]).search, options)  # refuses before anything slow
    if arguments.plot_attention and arguments.plot_attention.is_file():
        raise UsageError(f"--plot-attention {arguments.plot_attention} is a file; name a folder")
    if arguments.plot_attention:
        refuse_inputs("--plot-attention", arguments.plot_attention, arguments)
    _warn_of_unused_flags(arguments)
    total = count_lines(arguments.input, arguments.encoding)

    with open_output(arguments.output, arguments) as output:
        streams.use_threads(arguments.threads)
        translator = Translator.load(*arguments.models, device=arguments.device, fast=arguments.fast)
        translator.translate([], **options)  # refuses a bad tag, glossary or memory before waiting for input
        if total and arguments.input != STANDARD_STREAM:
            refuse_unreadable(
                translator, open_lines(arguments.input, arguments.encoding), total, arguments.input, options
            )
        lines = open_lines(arguments.input, arguments.encoding)
        tmx = None
        if arguments.format == "tmx":
            from nmt.translate.direction_choice import DirectionChooser
            from nmt.translate.tmx import TmxWriter

            model = languages_of(translator).model
            tmx = TmxWriter(model, DirectionChooser(model).asked(arguments.to, arguments.tag))
            output.write(tmx.header)
            lines = tmx.noting(lines)
        done, summary = 0, WarningSummary()
        attention = arguments.format == "jsonl" or arguments.plot_attention is not None
        for batch in arrivals(lines) if total is None else [lines]:
            answers = translator.search(batch, attention=attention, first_line=done + 1, **options)
            for found in with_progress(answers, total, arguments.output):
                done += 1
                summary.add(done, found[0].warnings)
                if arguments.plot_attention:
                    _plot(found[0], arguments.plot_attention, done)
                output.write(tmx.units(found) if tmx else _printed(found, done, arguments) + "\n")
            output.flush()
        output.write(tmx.footer if tmx else "")
    summary.log(done)


def _warn_of_unused_flags(arguments: argparse.Namespace) -> None:
    if arguments.prefix and arguments.memory:
        log.warning("--memory gives no translation beside --prefix, which every one must start with")
    shows_scores = (arguments.n_best or 1) > 1 or arguments.format == "jsonl"
    if arguments.sample and arguments.length_penalty is not None and not shows_scores:
        log.warning("--length-penalty is ignored: it cannot change what --sample draws")


def _printed(found: "list[Translation]", number: int, arguments: argparse.Namespace) -> str:
    if arguments.format == "text":  # always as many lines, so that they can be matched to their source
        return "\n".join(found[min(rank, len(found) - 1)].text for rank in range(arguments.n_best or 1))
    record: dict[str, object] = {"line": number, "translations": list(map(_as_record, found))}
    if arguments.memory or found[0].match:
        record["match"] = found[0].match and found[0].match._asdict()
    return json.dumps(record, ensure_ascii=False)


def _as_record(translation: "Translation") -> dict[str, object]:
    checked: dict[str, object] = {}
    if translation.confidence is not None:
        checked = {"confidence": round(translation.confidence, DIGITS), "warnings": translation.warnings}
        checked |= {"origin": translation.origin, "langs": translation.langs}
    return {
        "text": translation.text,
        "score": round(translation.score, DIGITS),
        "pieces": translation.pieces,
        "log_probabilities": [round(value, DIGITS) for value in translation.log_probabilities],
        "alignment": " ".join(f"{source}-{target}" for source, target in translation.alignment),
        **checked,
    }


def _plot(translation: "Translation", folder: Path, number: int) -> None:
    """One picture for a line, or one for each part of a line that was split."""
    from nmt.reporting.heatmap import attention_svg

    folder.mkdir(parents=True, exist_ok=True)
    blocks = list(translation.attention_blocks())
    for part, (rows, columns, block) in enumerate(blocks, 1):
        name = f"{number:06}.svg" if len(blocks) == 1 else f"{number:06}-{part:03}.svg"
        picture = attention_svg(translation.source_pieces[columns], translation.pieces[rows], block)
        write_file(folder / name, picture.encode())
