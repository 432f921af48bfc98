"""Measures the `cpu` recipe's updates in this checkout and in others, and prints a Markdown table.

Each checkout trains in a process of its own, from the same seed, on the same batches of the given text. They
take turns, so a busy machine slows all alike. With one thread the clock is processor time, else the wall's.
The batches are few and each is seen before timing, since torch compiles a bf16 matmul for each new shape.
"""

import argparse
import multiprocessing
import os
import sys
import time
from io import BytesIO
from itertools import cycle, islice
from multiprocessing.connection import Connection
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

CHECKOUT = Path(__file__).resolve().parents[1]
AVX2 = {  # holds torch to it too
    "NMT_ISA": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}
MODES = {"bf16": ("bf16", {}), "fp32": ("fp32", {}), "avx2": ("fp32", AVX2)}  # precision and environment
BATCHES, UPDATES_A_ROUND = 16, 4

Pair = tuple[np.ndarray, np.ndarray]  # a batch's source and target


class Contender(NamedTuple):
    name: str
    checkout: Path
    fused: bool = True


class Round(NamedTuple):
    tokens_a_second: float
    loss: float  # a token


def read_batches(source: Path, target: Path, pieces: int, slots: int) -> list[Pair]:
    """A sample of an epoch, in the shapes that training would choose."""
    import sentencepiece

    from nmt.data.batches import FREE_SHAPES, pad
    from nmt.data.shapes import choose_shapes, fill_shapes
    from nmt.text.lines import read_lines
    from nmt.text.special import BOS, EOS, PAD, UNK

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
    """Answers each list of batches with a `Round`. It uses only what every release has."""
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
    clock, step = time.process_time if config.speed.threads == 1 else time.perf_counter, 0
    while pairs := pipe.recv():
        before, began = updater.totals().loss, clock()
        for source, target in pairs:
            step += 1
            batch: Any = SimpleNamespace(source=source, target=target, position=SimpleNamespace(batches=step))
            updater.update([batch], config.optimizer.learning_rate * min(step / config.optimizer.warmup, 1))
        seconds, tokens = clock() - began, sum(np.count_nonzero(target) for _, target in pairs)
        pipe.send(Round(tokens / seconds, (updater.totals().loss - before) / tokens))


def recipe_settings() -> dict[str, Any]:
    from nmt.config.recipes import find_recipe, read_recipe
    from nmt.config.schema import Config
    from nmt.config.settings import nest

    return Config.model_validate(nest(read_recipe(find_recipe("cpu")).values)).model_dump(exclude_unset=True)


def usable_modes() -> list[str]:
    """None without the native library, which the table would otherwise leave out unnoticed."""
    import torch

    from nmt.backends.native.library import load_library, usable_sets

    runs = {
        "bf16": torch.cpu.get_capabilities().get("avx512_bf16"),
        "fp32": True,
        "avx2": "avx2" in usable_sets(),
    }
    return [mode for mode in MODES if runs[mode]] if load_library() else []


def measure(
    contenders: list[Contender], batches: list[Pair], mode: str, threads: int, deadline: float
) -> list[list[Round]]:
    """Each contender's rounds, of which there are at least three."""
    context, pipes, (precision, environment) = multiprocessing.get_context("spawn"), [], MODES[mode]
    for contender in contenders:
        speed = {"threads": threads, "precision": precision, "fused": contender.fused}
        ours, theirs = context.Pipe()
        job = contender.checkout, recipe_settings() | {"speed": speed}, environment, theirs
        context.Process(target=train, args=job, daemon=True).start()
        theirs.close()
        pipes.append(ours)
    for pipe in pipes:
        pipe.send(batches)
        pipe.recv()
    rounds: list[list[Round]] = [[] for _ in contenders]
    stream = cycle(batches)
    while len(rounds[0]) < 3 or time.monotonic() < deadline:
        pairs = list(islice(stream, UPDATES_A_ROUND))
        for pipe, results in zip(pipes, rounds, strict=True):
            pipe.send(pairs)
            results.append(pipe.recv())
    for pipe in pipes:
        pipe.send([])
    return rounds


def print_rows(mode: str, contenders: list[Contender], rounds: list[list[Round]]) -> None:
    for contender, results in zip(contenders, rounds, strict=True):
        ours, theirs = (np.array([each.tokens_a_second for each in side]) for side in (rounds[0], results))
        low, ratio, high = np.quantile(ours / theirs, [0.25, 0.5, 0.75])
        speeds = f"{np.median(theirs):,.0f} | {ratio:.2f}× | {low:.2f} to {high:.2f}"
        print(
            f"| {mode} | {contender.name} | {speeds} | {len(results)} | {results[-1].loss:.3f} |", flush=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("source", type=Path, help="training text, a sentence a line")
    add("target", type=Path, help="its translations")
    add("checkouts", type=Path, nargs="*", help="other checkouts of nmt")
    add("--plain", action="store_true", help="also this checkout with speed.fused off")
    add("--modes", nargs="+", choices=MODES, help="avx2 is fp32 without AVX-512 (all that the processor has)")
    add("--threads", type=int, default=1)
    add("--seconds", type=float, default=100, help="for the whole run (%(default)s)")
    arguments = parser.parse_args()
    for path in arguments.source, arguments.target, *(p / "nmt/__init__.py" for p in arguments.checkouts):
        if not path.is_file():
            parser.error(f"there is no file {path}")
    if arguments.threads < 1:
        parser.error("--threads must be at least 1")
    end, usable = time.monotonic() + arguments.seconds, usable_modes()
    if not usable:
        parser.error("the native library is off or missing: run `python -m nmt.backends.native.build`")
    modes, settings = arguments.modes or usable, recipe_settings()
    if set(modes) - set(usable):
        parser.error(f"this processor has only the modes {', '.join(usable)}")
    contenders = [Contender("This checkout", CHECKOUT), *(Contender(str(p), p) for p in arguments.checkouts)]
    contenders += [Contender("Plain PyTorch", CHECKOUT, fused=False)] * arguments.plain
    sizes = settings["vocab"]["size"], settings["training"]["batch_tokens"]
    batches = read_batches(arguments.source, arguments.target, *sizes)
    print(f"Medians of rounds of {UPDATES_A_ROUND} updates; threads: {arguments.threads}.\n")
    print("| Mode | | Target tokens/s | This checkout is faster by | Quartiles | Rounds | Last loss |")
    print("|---|---|---|---|---|---|---|")
    for done, mode in enumerate(modes):
        deadline = (now := time.monotonic()) + (end - now) / (len(modes) - done)
        print_rows(mode, contenders, measure(contenders, batches, mode, arguments.threads, deadline))


if __name__ == "__main__":
    main()
