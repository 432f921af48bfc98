"""Measures the `cpu` recipe's updates in this checkout and in other commits, and prints a Markdown table.

    python scripts/benchmarks/training_speed.py train.de train.en --against COMMIT

Each checkout trains in a process of its own, from the same seed, on the same batches of the given text. They
take turns, so a busy machine slows all alike. With one thread the clock is processor time, else the wall's.
The batches are few and each is seen before timing, since torch compiles a bf16 matmul for each new shape.
"""

import multiprocessing
import os
import resource
import statistics
import sys
from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from itertools import count, cycle, islice
from multiprocessing.connection import Connection
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from harness.checkouts import AVX2_ONLY, OURS, add_against, checked_out
from harness.report import argument_parser, exit_status, header, row
from harness.timing import Ratio, take_turns, timed

# `nmt` is imported in functions, since a spawned process loads this file before it picks its checkout.

MODES = {"bf16": ("bf16", {}), "fp32": ("fp32", {}), "avx2": ("fp32", AVX2_ONLY)}  # precision and environment
BATCHES, UPDATES_A_ROUND = 16, 4

Pair = tuple[np.ndarray, np.ndarray]  # a batch's source and target


class Contender(NamedTuple):
    name: str
    checkout: Path
    fused: bool = True
    threads: int | None = None  # unless as many as the others


class Round(NamedTuple):
    tokens_a_second: float
    loss: float  # a token
    megabytes: float  # the process's peak


def read_batches(source: Path, target: Path) -> list[Pair]:
    """A sample of an epoch, in the shapes that training would choose."""
    import sentencepiece

    from nmt.data.batches import FREE_SHAPES, pad
    from nmt.data.shapes import choose_shapes, fill_shapes
    from nmt.text.lines import read_lines
    from nmt.text.special import BOS, EOS, PAD, UNK

    settings = recipe_settings()
    pieces, slots = settings["vocab"]["size"], settings["training"]["batch_tokens"]
    texts, model = [list(read_lines(path)) for path in (source, target)], BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts[0] + texts[1]), model_writer=model, vocab_size=pieces, model_type="bpe",
        hard_vocab_limit=False, pad_id=PAD, unk_id=UNK, bos_id=BOS, eos_id=EOS, minloglevel=2, num_threads=1,
    )  # fmt: skip
    sides = [sentencepiece.SentencePieceProcessor(model_proto=model.getvalue()).encode(t) for t in texts]
    sources, targets = (np.array([len(ids) + 1 for ids in side]) for side in sides)
    shapes = choose_shapes(sources, targets, (sources.max(), targets.max()), slots, FREE_SHAPES)
    groups = [rows[rows >= 0] for filled in fill_shapes(sources, targets, shapes) for rows in filled]
    return [
        (pad([sides[0][row] for row in groups[at]]), pad([sides[1][row] for row in groups[at]]))
        for at in np.random.default_rng(0).permutation(len(groups))[:BATCHES]
    ]


def train(checkout: Path, settings: dict[str, Any], environment: dict[str, str], pipe: Connection) -> None:
    """Answers each list of batches with a `Round`. It uses only what every commit has."""
    sys.path.insert(0, str(checkout))
    os.environ.update(environment)
    os.environ.setdefault("GOMP_SPINCOUNT", "2000")  # as the command does
    import torch

    from nmt.model.network import Network
    from nmt.training import update

    config = vars(update)["Config"].model_validate(settings)
    torch.set_num_threads(config.speed.threads)
    torch.manual_seed(config.seed)
    updater = update.Updater(Network(config.model, config.vocab.size), config, torch.device("cpu"), [])
    steps = count(1)

    def update_on(pairs: list[Pair]) -> None:
        for (source, target), step in zip(pairs, steps, strict=False):
            batch: Any = SimpleNamespace(source=source, target=target, position=SimpleNamespace(batches=step))
            updater.update([batch], config.optimizer.learning_rate * min(step / config.optimizer.warmup, 1))

    while pairs := pipe.recv():
        before = updater.totals().loss
        _, spent = timed(partial(update_on, pairs))
        seconds = spent.processor if config.speed.threads == 1 else spent.wall
        tokens = sum(np.count_nonzero(target) for _, target in pairs)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        pipe.send(Round(tokens / seconds, (updater.totals().loss - before) / tokens, peak))


def recipe_settings() -> dict[str, Any]:
    from nmt.config.recipes import find_recipe, read_recipe
    from nmt.config.schema import Config
    from nmt.config.settings import nest

    return Config.model_validate(nest(read_recipe(find_recipe("cpu")).values)).model_dump(exclude_unset=True)


def checked_modes(wanted: list[str] | None) -> list[str]:
    """By default, all that the processor has."""
    import torch

    from nmt.backends.native.library import load_library, usable_sets
    from nmt.errors import UsageError

    runs = {
        "bf16": torch.cpu.get_capabilities().get("avx512_bf16"),
        "fp32": True,
        "avx2": "avx2" in usable_sets(),
    }
    if not load_library():  # the table would leave it out unnoticed
        raise UsageError("the native library is off or missing: run `python -m nmt.backends.native.build`")
    usable = [mode for mode in MODES if runs[mode]]
    if set(wanted or ()) - set(usable):
        raise UsageError(f"this processor has only the modes {', '.join(usable)}")
    return wanted or usable


def measure(
    contenders: list[Contender], batches: list[Pair], mode: str, threads: int, seconds: float
) -> list[list[Round]]:
    """Each contender's rounds, of which there are at least three."""
    context, pipes, (precision, environment) = multiprocessing.get_context("spawn"), [], MODES[mode]
    for contender in contenders:
        speed = {"threads": contender.threads or threads, "precision": precision, "fused": contender.fused}
        ours, theirs = context.Pipe()
        job = contender.checkout, recipe_settings() | {"speed": speed}, environment, theirs
        context.Process(target=train, args=job, daemon=True).start()
        theirs.close()
        pipes.append(ours)
    for pipe in pipes:
        pipe.send(batches)
        pipe.recv()
    rounds = take_turns([next_round(pipe, batches) for pipe in pipes], 3, seconds)
    for pipe in pipes:
        pipe.send([])
    return rounds


def next_round(pipe: Connection, batches: list[Pair]) -> Callable[[], Round]:
    stream = cycle(batches)

    def ask() -> Round:
        pipe.send(list(islice(stream, UPDATES_A_ROUND)))
        return pipe.recv()

    return ask


def table(
    contenders: list[Contender], batches: list[Pair], modes: list[str], threads: int, seconds: float
) -> Iterator[str]:
    titles = "Target tokens/s", "nmt is faster by (quartiles)", "Rounds", "Last loss", "Peak MB"
    yield header("Updates", "Mode", *titles, labels=2)
    for mode in modes:
        rounds = measure(contenders, batches, mode, threads, seconds / len(modes))
        rates = [[each.tokens_a_second for each in own] for own in rounds]
        for contender, own, (*_, last) in zip(contenders, rates, rounds, strict=True):
            rate = f"{statistics.median(own):,.0f}"
            ending = f"{last.loss:.3f}", f"{last.megabytes:,.0f}"
            yield row(contender.name, mode, rate, Ratio.of(rates[0], own), len(own), *ending)


def main() -> None:
    parser = argument_parser(__doc__)
    add = parser.add_argument
    add("source", type=Path, help="training text, a sentence a line")
    add("target", type=Path, help="its translations")
    add_against(parser)
    add("--plain", action="store_true", help="also this checkout with speed.fused off")
    add("--modes", nargs="+", choices=MODES, help="avx2 is fp32 without AVX-512 (all that the processor has)")
    add("--threads", type=int, default=1)
    add("--seconds", type=float, default=100, help="of timed updates, for all modes (%(default)s)")
    arguments = parser.parse_args()
    if arguments.threads < 1:
        parser.error("--threads must be at least 1")
    modes, batches = checked_modes(arguments.modes), read_batches(arguments.source, arguments.target)
    with checked_out(arguments.against) as checkouts:
        contenders = [Contender(*each) for each in checkouts]
        if arguments.threads > 1:
            contenders.append(Contender("nmt, one thread", OURS.path, threads=1))
        if arguments.plain:
            contenders.append(Contender("nmt, not fused", OURS.path, fused=False))
        print(f"Medians of rounds of {UPDATES_A_ROUND} updates; threads: {arguments.threads}.\n")
        for line in table(contenders, batches, modes, arguments.threads, arguments.seconds):
            print(line)


if __name__ == "__main__":
    sys.exit(exit_status(main))
