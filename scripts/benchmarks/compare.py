"""Whether this checkout is slower than a commit: `nmt translate` and a training update, as ratios of one run.

    python scripts/benchmarks/compare.py MODEL valid.de --train train.de train.en --against COMMIT

Translation is the whole command on a file, start-up included. Training is as in `training_speed.py`, in fp32.
Both take turns on one thread of the CPU, by processor time. Above 1, this checkout is the faster.
"""

import argparse
import statistics
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import training_speed
from harness.checkouts import Checkout, add_against, checked_out, environment
from harness.report import argument_parser, exit_status, header, processor_name, row
from harness.timing import NMT, Ratio, run_command, take_turns


def translation_rows(checkouts: list[Checkout], arguments: argparse.Namespace) -> Iterator[str]:
    words = [*NMT, "translate", arguments.model, "-i", arguments.source, "--device", "cpu"]
    commands = [partial(run_command, words, environment([each.path], None, threads=1)) for each in checkouts]
    outputs = [command().lines for command in commands]  # not timed: it compiles each checkout's modules
    rates = [
        [len(run.lines) / run.seconds.processor for run in runs]
        for runs in take_turns(commands, arguments.rounds)
    ]
    yield header("`nmt translate`", "Lines/s", "nmt is faster by (quartiles)", "Lines that differ")
    for checkout, own, lines in zip(checkouts, rates, outputs, strict=True):
        differ = sum(one != other for one, other in zip(outputs[0], lines, strict=True))
        yield row(checkout.name, f"{statistics.median(own):,.0f}", Ratio.of(rates[0], own), differ)


def main() -> None:
    parser = argument_parser(__doc__)
    add = parser.add_argument
    add("model", type=Path)
    add("source", type=Path, help="the text to translate")
    add("--train", nargs=2, type=Path, required=True, metavar=("SOURCE", "TARGET"))
    add_against(parser, required=True)
    add("--rounds", type=int, default=5, help="of translation (%(default)s)")
    add("--seconds", type=float, default=30, help="of training (%(default)s)")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    modes = training_speed.checked_modes(["fp32"])
    batches = training_speed.read_batches(*arguments.train)
    with checked_out(arguments.against) as checkouts:
        print(f"{processor_name()}, one thread, processor time.\n")
        print(*translation_rows(checkouts, arguments), "", sep="\n")
        contenders = [training_speed.Contender(*each) for each in checkouts]
        print(*training_speed.table(contenders, batches, modes, 1, arguments.seconds), sep="\n")


if __name__ == "__main__":
    sys.exit(exit_status(main))
