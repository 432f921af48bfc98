"""`nmt boost`"""

import argparse
from pathlib import Path

from nmt.errors import UsageError

EXAMPLE = """\
nmt boost runs/news --out runs/boosted --mono-target english.txt
nmt boost runs/news --out runs/taught --mono-source german.txt --teacher Helsinki-NLP/opus-mt-de-en
nmt boost runs/news --out runs/diverse --rounds 2
nmt boost runs/news --out runs/small --mono-source german.txt --student small.yaml"""

MOST_ROUNDS = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="RUN", help="a finished run; it is never changed")
    add("--out", required=True, metavar="FOLDER", help="for the stages, and then a MODEL; work there goes on")
    for side, use in (("target", "back-translated"), ("source", "translated forward")):
        described = f"text in the {side} language, to be {use}; may be repeated"
        add(f"--mono-{side}", action="append", default=[], type=Path, metavar="FILE", help=described)
    add("--teacher", metavar="NAME", help="a model to learn from: a Hugging Face name or folder, or a MODEL")
    add("--rounds", type=int, default=1, metavar="N", help="each uses the best models so far (default: 1)")
    add("--student", metavar="RECIPE", help="distil the result into this recipe's model")
    add("--encoding", metavar="NAME", help="of the monolingual text (default: utf-8)")
    add("--device", metavar="D", help="auto, cpu, cuda or cuda:N (default: the run's setting)")


def run(arguments: argparse.Namespace) -> None:
    from nmt.boosting.booster import Request, boost
    from nmt.reporting.stages import legend, stage_table, verdict
    from nmt.scoring.tables import aligned

    monolingual = arguments.mono_source, arguments.mono_target
    if not arguments.out:
        raise UsageError("--out is empty; name a folder")
    if arguments.teacher == "":
        raise UsageError("--teacher is empty; name a model")
    if not 0 <= arguments.rounds <= MOST_ROUNDS:
        raise UsageError(f"--rounds {arguments.rounds}: give a number from 1 to {MOST_ROUNDS}")
    if not arguments.rounds and arguments.student is None:
        raise UsageError("--rounds 0 leaves nothing to do without --student")
    if not arguments.rounds and arguments.mono_target:
        raise UsageError("--mono-target needs a round, in which the reverse model is trained")
    if arguments.encoding and not any(monolingual):
        raise UsageError("--encoding is for --mono-target and --mono-source; the run knows its own files'")
    out, encoding = Path(arguments.out).expanduser(), arguments.encoding or "utf-8"
    options = arguments.rounds, arguments.student, arguments.device, encoding, arguments.teacher
    record = boost(Request(arguments.folder, out, monolingual, *options))
    print(*aligned(stage_table(record)), "", legend(record), verdict(record), f"model: {out}", sep="\n")
