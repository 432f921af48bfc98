"""Measures translation, text to text, with the model loaded. Prints one JSON object.

python scripts/benchmark_translation.py runs/multi30k valid.de --ref valid.en
"""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from functools import partial

import torch

from nmt.devices import resolve_device
from nmt.model.card import read_card
from nmt.scoring.metrics import Scorer
from nmt.text.lines import read_lines
from nmt.translate.translator import Translator


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model")
    parser.add_argument("source")
    parser.add_argument("--ref", help="adds BLEU")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--beam", type=int, default=5)
    parser.add_argument("--repeats", type=int, default=3, help="passes after the first; their median counts")
    parser.add_argument("--single", type=int, default=200, help="lines to time one at a time")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine, with --threads 1")
    return parser.parse_args()


def measure(translator: Translator, lines: list[str], arguments: argparse.Namespace) -> dict[str, float]:
    """The first pass is given apart, as it compiles kernels, captures graphs and fills caches."""
    clock: Callable[[], float] = time.process_time if arguments.cpu_time else time.perf_counter
    translate = partial(translator.translate, beam=arguments.beam)

    def seconds(batch: list[str]) -> float:
        start = clock()
        translate(batch)
        return clock() - start

    start = clock()
    translations = translate(lines)
    first = clock() - start
    passes = [seconds(lines) for _ in range(arguments.repeats)] or [first]
    figures = {"first_pass_seconds": first, "sentences_per_second": len(lines) / statistics.median(passes)}
    if arguments.single:
        figures["single_median_ms"] = 1000 * statistics.median(
            seconds([line]) for line in lines[: arguments.single]
        )
    if arguments.ref:
        card = read_card(arguments.model)
        scorer = Scorer(card.langs[1], card.tokenize, card.lowercase)
        figures["bleu"] = scorer.bleu(translations, [list(read_lines(arguments.ref))]).score
    return {name: round(value, 3) for name, value in figures.items()}


def main() -> None:
    arguments = parse_arguments()
    if arguments.threads:
        torch.set_num_threads(arguments.threads)
    lines, device = list(read_lines(arguments.source)), resolve_device(arguments.device)
    on_gpu = device.type == "cuda"
    report: dict[str, object] = {
        "device": torch.cuda.get_device_name(device) if on_gpu else f"cpu, {torch.get_num_threads()} threads",
        "lines": len(lines),
        "beam": arguments.beam,
    }
    for mode in ("default",) if on_gpu else ("default", "fast"):
        translator = Translator.load(arguments.model, device=arguments.device, fast=mode == "fast")
        report[mode] = measure(translator, lines, arguments)
    print(json.dumps(report))


if __name__ == "__main__":
    main()
