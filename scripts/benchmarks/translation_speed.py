"""Measures translation beside other commits, CTranslate2 and Marian, and prints Markdown tables.

    pip install --target PEERS ctranslate2 pymarian
    python scripts/benchmarks/translation_speed.py MODEL valid.de --ref valid.en --peers PEERS

All is text to text under --raw, with the model loaded, and on a CPU with one thread. The systems take turns.
The peers have our subwords and random weights: CTranslate2 a Transformer of 3+3 layers of 256, and Marian a
layer-norm LSTM of our width and depth. Their outputs are held to the references' length, on average. They are
timed on an even sample of the lines, sorted by length, at the batch size that is fastest for each.
"""

import argparse
import statistics
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from contest.contestants import Contestant
from contest.races import FRAMES, Contest
from harness.checkouts import OURS, Checkout, add_against, checked_out, environment
from harness.report import argument_parser, exit_status, header, processor_name, row
from harness.timing import NMT, run_command
from nmt.backends.native.library import usable_sets
from nmt.errors import UsageError
from nmt.storage.card import find_model
from nmt.storage.model_folder import StoredModel
from nmt.system.devices import device_name
from nmt.system.threads import usable_cores
from nmt.text.lines import read_lines

PEERS = {"ctranslate2": ("CTranslate2", "ctranslate2"), "marian": ("Marian", "pymarian")}  # title, package
MEASURES = ("speed", "stages", "start", "threads", "ensemble")
MODES = {False: "default", True: "`--fast`"}
COLUMNS = "System", "Mode", "One sentence", "nmt is", "Sentences/s", "nmt is", "BLEU", "Pieces: one; many"


def parse_arguments() -> argparse.Namespace:
    parser = argument_parser(__doc__)
    add = parser.add_argument
    add("model", type=Path)
    add("source", type=Path)
    add("--ref", type=Path, help="adds BLEU; the peers need it")
    add_against(parser)
    add("--peers", type=Path, metavar="FOLDER", help="where pip put ctranslate2, pymarian or both")
    add("--isa", nargs="+", choices=usable_sets(), help="values of NMT_ISA; avx2 holds the others to it too")
    add("--measures", nargs="+", choices=MEASURES, default=MEASURES, help="stages needs a de-en model")
    add("--device", default="auto")
    add("--beam", type=int, default=5)
    add("--lines", type=int, help="use only the first so many")
    add("--repeats", type=int, help="passes, whose median counts (1 on a CPU, 5 on a GPU)")
    add("--single", type=int, default=60, help="lines to time one at a time (%(default)s)")
    add("--cpu-time", action="store_true", help="for a busy machine; start and threads keep the wall clock")
    return parser.parse_args()


class Benchmark:
    def __init__(self, arguments: argparse.Namespace, checkouts: list[Checkout], scratch: str) -> None:
        self.checkouts = checkouts
        self.arguments, self.device = arguments, device_name(arguments.device)
        self.on_gpu = self.device != "cpu"
        self.modes = [False] if self.on_gpu else [False, True]
        self.model = StoredModel(arguments.model)
        lines = list(read_lines(arguments.source))
        references = list(read_lines(arguments.ref)) if arguments.ref else None
        if references is not None and len(references) != len(lines):
            raise UsageError(f"{arguments.source} has {len(lines)} lines, and --ref has {len(references)}")
        lines, references = lines[: arguments.lines], references and references[: arguments.lines]
        if not lines or arguments.single < 1:
            raise UsageError("there are no lines to time")
        self.peers = self._installed_peers() if arguments.peers else []
        self.contest = Contest(self.model, lines, references, self.on_gpu, arguments.cpu_time)
        folder = str(find_model(arguments.model).resolve())
        self.load = {"model": folder, "scratch": scratch, "device": self.device, "beam": arguments.beam}
        self.lines = len(lines)

    def report(self, instruction_set: str | None) -> Iterator[str]:
        arguments, measures = self.arguments, self.arguments.measures
        yield f"\n{self._machine(instruction_set)}; {self.lines:,} lines, beam {arguments.beam}.\n"
        with ExitStack() as stack:
            versions = [
                stack.enter_context(self._nmt(checkout, instruction_set)) for checkout in self.checkouts
            ]
            if "speed" in measures:
                peers = [stack.enter_context(self._peer(name, instruction_set)) for name in self.peers]
                yield from self._speed([*versions, *peers])
            if "stages" in measures and self.model.card.langs == ("de", "en"):
                yield from self._stages(versions[0])
            if "start" in measures:
                yield from self._start(versions)
            if "threads" in measures and not self.on_gpu and usable_cores() > 1:
                two = stack.enter_context(self._nmt(OURS, instruction_set, threads=2))
                yield from self._threads(versions[0], two)
            if "ensemble" in measures:
                pair = replace(versions[0], load=versions[0].load | {"members": 2})
                yield from self._ensemble(versions[0], stack.enter_context(pair))

    def _installed_peers(self) -> list[str]:
        folder = self.arguments.peers
        if self.on_gpu or not self.arguments.ref or not self.model.card.shared_vocabulary:
            raise UsageError("--peers needs --device cpu, --ref, and a model with one vocabulary")
        if found := [name for name, (_, package) in PEERS.items() if (folder / package).is_dir()]:
            return found
        raise UsageError(f"{folder} has no peer: run `pip install --target {folder} ctranslate2 pymarian`")

    def _machine(self, instruction_set: str | None) -> str:
        if self.on_gpu:
            import torch

            return torch.cuda.get_device_name(self.device)
        clock = ", processor time" if self.arguments.cpu_time else ""
        return f"{processor_name()}, {instruction_set or 'no native library'}, one thread{clock}"

    def _nmt(self, checkout: Checkout, instruction_set: str | None, threads: int = 1) -> Contestant:
        found = environment([checkout.path], instruction_set, None if self.on_gpu else threads)
        has_raw = any("--raw" in line for line in run_command([*NMT, "translate", "--help"], found).lines)
        return Contestant(
            checkout.name, self.load | {"system": "nmt"}, found, {"raw": True} if has_raw else {}
        )

    def _peer(self, name: str, instruction_set: str | None) -> Contestant:
        folder, (title, package) = self.arguments.peers.resolve(), PEERS[name]
        versions = [path.stem.partition("-")[2] for path in folder.glob(f"{package}-*.dist-info")]
        found = environment([OURS.path, folder], instruction_set, threads=1)
        return Contestant(" ".join([title, *versions]), self.load | {"system": name}, found)

    def _speed(self, field: list[Contestant]) -> Iterator[str]:
        entries = [(each, fast) for fast in self.modes for each in field]
        singly = self.contest.singly(entries, self.arguments.single)
        many = self.contest.many(entries, self.arguments.repeats or (5 if self.on_gpu else 1))
        yield header(*COLUMNS, labels=2)
        for (each, fast), alone, together in zip(entries, singly, many, strict=True):
            ours, is_nmt = entries.index((field[0], fast)), each.load["system"] == "nmt"
            seconds, our_seconds = (statistics.median(lap.seconds) for lap in (alone, singly[ours]))
            bleu = self.contest.bleu(together) if is_nmt else None
            cells = [
                each.title,
                MODES[fast] if is_nmt else "int8" if fast else "fp32",
                f"{1000 * seconds:.1f} ms",
                f"{seconds / our_seconds:.1f}×",
                f"{together.rate:,.0f}",
                f"{many[ours].rate / together.rate:.2f}×",
                "" if bleu is None else f"{bleu:.2f}",
                "; ".join(f"{lap.pieces / len(lap.texts):.1f}" for lap in (alone, together)),
            ]
            yield row(*cells)
        yield ""

    def _stages(self, ours: Contestant) -> Iterator[str]:
        for fast in self.modes:
            marked, plain, kept = self.contest.marked_and_plain(ours, fast)
            yield (
                f"- A number, a placeholder and a term, {MODES[fast]}: {1000 * marked:.1f} ms, "
                f"{marked / plain:.2f}× a plain line's {1000 * plain:.1f}; kept in {kept} of {len(FRAMES)}"
            )

    def _start(self, versions: list[Contestant]) -> Iterator[str]:
        commands = [(versions[0], []), *((each, ["--raw"] if each.raw else []) for each in versions)]
        times = self.contest.starts(commands)
        for (each, flags), seconds in zip(commands, times, strict=True):
            ratio = f"; ours takes {times[1] / seconds:.2f} of that" if each is not versions[0] else ""
            yield f"- Launch to first translation, {' '.join([each.title, *flags])}: {seconds:.2f} s{ratio}"

    def _ensemble(self, one: Contestant, two: Contestant) -> Iterator[str]:
        for fast in self.modes:
            alone, both = self.contest.many([(one, fast), (two, fast)], self.arguments.repeats or 1)
            yield f"- The model twice as an ensemble, {MODES[fast]}: {alone.rate / both.rate:.2f}× the time"

    def _threads(self, one: Contestant, two: Contestant) -> Iterator[str]:
        for fast in self.modes:
            slow, quick = (self.contest.whole_rate(each, fast) for each in (one, two))
            yield f"- Two threads, {MODES[fast]}: {quick:,.0f} sentences/s, {quick / slow:.2f}× {slow:,.0f}"


def main() -> None:
    arguments = parse_arguments()
    with checked_out(arguments.against) as checkouts, tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(arguments, checkouts, scratch)
        for instruction_set in arguments.isa or usable_sets()[-1:] or [None]:
            for line in benchmark.report(instruction_set):
                print(line)


if __name__ == "__main__":
    sys.exit(exit_status(main))
