"""Measures nmt beside OpenNMT-py and JoeyNMT on this machine, and prints a Markdown table.

All three train LSTM layers with additive attention on German to English, with about the same number of
real target tokens an update. Speed leaves out the first fifth of the updates, and training time leaves out
start-up and validation. The launch of nmt includes learning its subwords; the peers are handed theirs.
Translation is beam 5, text in to text out, with the model loaded. Compare its speed only between models
that have learned enough to give lines of the right length.

The measure `recipe` is nmt's alone: whole commands of the `speed` recipe, as it is, with larger batches and
until 42 BLEU, and then its model's fastest pass over the training sources.
"""

import argparse
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import torch

from harness.report import argument_parser, exit_status
from nmt.errors import RunError, UsageError
from side_by_side.corpus import SPLITS, prepare_for_peers, read_split
from side_by_side.install import install_peers
from side_by_side.machine import measure_machine
from side_by_side.ours import measure_nmt
from side_by_side.plan import Plan
from side_by_side.processes import measure_peer
from side_by_side.results import Results
from side_by_side.table import markdown

SYSTEMS = ("opennmt", "joeynmt", "nmt")  # nmt is last, since its size may follow theirs
MEASURES = ("train", "bleu", "translate", "recipe")

DEVICE_DEFAULTS: dict[str, dict[str, object]] = {
    "cuda": {"measures": MEASURES, "peer_batch": 1000, "peer_workers": 1},
    "cpu": {"measures": MEASURES[:-1], "peer_batch": 64, "peer_workers": 0},
}
QUICK_DEFAULTS: dict[str, dict[str, object]] = {
    "cuda": {"max_time": 20, "validate_every": 200, "measures": MEASURES[:-1], "translate_lines": 500},
    "cpu": {"max_time": 30, "batch_tokens": 1000, "measures": ["train", "translate"], "translate_lines": 50},
}


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def build_parser() -> argparse.ArgumentParser:
    parser = argument_parser(__doc__)
    add = parser.add_argument
    add("data", type=Path, help="a folder with {train,valid,test}.{de,en}, plain or .gz")
    add("folder", type=Path, help="for the peers, their subwords, kept models and logs; reused if there")
    add("--quick", action="store_true", help="short runs: under five minutes in all")
    add("--device", choices=DEVICE_DEFAULTS, default="cuda" if torch.cuda.is_available() else "cpu")
    add("--systems", nargs="+", choices=SYSTEMS, default=SYSTEMS)
    add(
        "--measures",
        nargs="*",
        choices=MEASURES,
        help="bleu also validates while training; translate alone uses the kept models; none only installs "
        "(all; recipe only on a GPU)",
    )
    add("--results", type=Path, help="JSON file; this machine's earlier figures stay (FOLDER/DEVICE.json)")
    add("--steps", type=positive, default=3000, help="most updates for each system (%(default)s)")
    add("--max-time", type=positive, default=900, help="most seconds of training for each (%(default)s)")
    add("--target-bleu", type=float, default=35, help="training stops at this validation BLEU (%(default)s)")
    add("--validate-every", type=positive, default=100, help="updates (%(default)s)")
    add("--width", type=positive, default=512, help="of embeddings and decoder states (%(default)s)")
    add("--layers", type=positive, default=2, help="of encoder and decoder each (%(default)s)")
    add("--pieces", type=positive, default=8000, help="in the joint vocabulary (%(default)s)")
    add("--batch-tokens", type=positive, default=4000, help="real target tokens an update (%(default)s)")
    add(
        "--equal-parameters",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="narrow nmt to the size of the peers in the results (the default)",
    )
    add("--set", dest="nmt_settings", action="append", default=[], metavar="KEY=VALUE", help="for nmt train")
    add("--nmt-model", type=Path, help="translate with this model instead of the kept one")
    add("--translate-split", choices=SPLITS, default="test")
    add("--translate-lines", type=positive, default=1000, help="most lines to translate (%(default)s)")
    add("--peer-batch", type=positive, help="sentences that a peer translates at once (by device)")
    add("--peer-workers", type=int, help="OpenNMT-py's loader processes (by device)")
    return parser


def read_plan(scratch: Path) -> Plan:
    parser = build_parser()
    first_look = parser.parse_args()
    parser.set_defaults(results=first_look.folder / f"{first_look.device}.json")
    parser.set_defaults(**DEVICE_DEFAULTS[first_look.device])
    parser.set_defaults(**QUICK_DEFAULTS[first_look.device] if first_look.quick else {})
    flags = vars(parser.parse_args())
    return Plan(scratch=scratch, **flags | {name: flags[name].resolve() for name in ("data", "folder")})


def check(plan: Plan) -> None:
    """Finds what would fail later, before any time is spent."""
    if plan.on_gpu and not torch.cuda.is_available():
        raise UsageError("--device cuda: torch sees no GPU")
    for split in SPLITS:
        read_split(plan, split)
    if "joeynmt" in plan.systems and not (find_spec("matplotlib") and find_spec("tensorboard")):
        raise UsageError("JoeyNMT needs more: run `pip install matplotlib tensorboard`")
    for system in plan.systems:
        model = plan.nmt_model if system == "nmt" and plan.nmt_model else plan.kept_model(system)
        if "translate" in plan.measures and not plan.trains and not model.exists():
            raise UsageError(f"there is no {model} to translate with; add `train` to --measures")


def results_with_machine(plan: Plan) -> Results:
    """The figures so far from this machine. Its best matmul rate counts, since it may be busy at times."""
    results = Results(machine=measure_machine(plan.device))
    earlier = Results.read(plan.results) if plan.results.exists() else results
    if earlier.machine.description != results.machine.description:
        return results
    earlier.machine.matrix_rate = max(earlier.machine.matrix_rate, results.machine.matrix_rate)
    return earlier


def start_results(plan: Plan) -> None:
    results = results_with_machine(plan)
    for system in plan.systems:  # so that an old figure cannot stand in for a run that fails
        if plan.trains:
            results.training.pop(system, None)
        if "translate" in plan.measures:
            results.translation.pop(system, None)
        if "recipe" in plan.measures and system == "nmt":
            results.commands, results.raw_translation = {}, None
    results.write(plan.results)


def benchmark(plan: Plan) -> int:
    check(plan)
    for folder in (plan.kept_model("nmt").parent, plan.log("nmt").parent, plan.results.parent):
        folder.mkdir(parents=True, exist_ok=True)
    if set(plan.systems) - {"nmt"}:
        install_peers(plan.folder)
        prepare_for_peers(plan)
    start_results(plan)
    status = 0
    for system in (name for name in SYSTEMS if name in plan.systems and plan.measures):
        print(f"Measuring {system}; its log is {plan.log(system)}", file=sys.stderr)
        try:
            measure_nmt(plan) if system == "nmt" else measure_peer(plan, system)
        except RunError as error:  # the others can still be measured
            print(f"error: {error}", file=sys.stderr)
            status = 1
        results_with_machine(plan).write(plan.results)
    print(markdown(Results.read(plan.results)))
    return status


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        return benchmark(read_plan(Path(scratch)))


if __name__ == "__main__":
    sys.exit(exit_status(main))
