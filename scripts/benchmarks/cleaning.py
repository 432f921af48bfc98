"""Measures `nmt clean` on a sound corpus that is damaged on purpose.

planted  plants faults, and counts the sound pairs that stay and the faulty ones that come out
align    runs the corpus into prose, and counts the right pairs that `--align` makes of it
scale    times it on distinct pairs, each joined from two of the corpus's, with faults planted

The damaged files and what was kept stay in --work, to train on.
"""

import argparse
import random
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from damage.planting import FAULTS, Pair, plant
from damage.prose import judge_pairs, run_together
from harness.report import argument_parser, exit_status
from harness.timing import NMT, run_command
from nmt.cleaning.line_filters import spelling_key
from nmt.config.overrides import read_overrides
from nmt.corpus.corpora import locate

DAMAGED = ("damaged.source", "damaged.target")


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("measure", choices=["planted", "align", "scale"])
    parser.add_argument("--corpus", nargs="+", required=True, metavar="FILE")
    parser.add_argument("--foreign", nargs="+", metavar="FILE", help="pairs with a third language")
    parser.add_argument("--foreign-langs", nargs=2, help="which of its languages goes on each side")
    parser.add_argument("--pairs", type=int, help="the first this many; for scale, how many to make")
    parser.add_argument("--share", type=float, default=0.1, help="of the pairs that are damaged")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--work", type=Path, required=True, metavar="FOLDER")
    arguments = parser.parse_args()
    if arguments.measure != "align" and not arguments.foreign:
        parser.error(f"{arguments.measure} needs --foreign")
    arguments.work.mkdir(parents=True, exist_ok=True)
    corpus = read_pairs(arguments.corpus)
    if arguments.measure == "align":
        measure_aligning(corpus[: arguments.pairs], arguments)
    elif arguments.measure == "scale":
        measure_planted(joined_pairs(corpus, arguments.pairs or 100_000), arguments)
    else:
        measure_planted(corpus[: arguments.pairs], arguments)


def read_pairs(files: Sequence[str | Path], langs: Sequence[str] | None = None) -> list[Pair]:
    data = read_overrides(None, None, None, train=[list(files)], langs=langs).flags.config().data
    return [pair for pair in locate(data).train[0].open().pairs if all(pair)]


def joined_pairs(corpus: Sequence[Pair], count: int) -> list[Pair]:
    distinct = list(dict.fromkeys(corpus))
    numbers = random.Random(0).sample(range(len(distinct) ** 2), count)
    halves = ((distinct[number // len(distinct)], distinct[number % len(distinct)]) for number in numbers)
    return [(f"{first[0]} {second[0]}", f"{first[1]} {second[1]}") for first, second in halves]


def measure_planted(sound: Sequence[Pair], arguments: argparse.Namespace) -> None:
    def key(pair: Pair) -> int:
        return hash((spelling_key(pair[0]), spelling_key(pair[1])))

    foreign = read_pairs(arguments.foreign, arguments.foreign_langs)
    pairs, faults = plant(sound, foreign, arguments.share, arguments.seed)
    texts = ["".join(f"{pair[side]}\n" for pair in pairs) for side in (0, 1)]
    kept, true = set(map(key, clean(texts, arguments.work, len(pairs)))), list(map(key, sound))
    stayed = sum(each in kept for index, each in enumerate(true) if index not in faults)
    wrong = kept - set(true)  # also what was mended wrongly
    planted = Counter(faults.values())
    unmended = Counter(fault for index, fault in faults.items() if key(pairs[index]) in wrong)
    mended = Counter(fault for index, fault in faults.items() if true[index] in kept)
    print(
        f"{len(pairs):,} pairs, {len(faults):,} faulty. "
        f"Sound pairs that stay: {stayed / (len(pairs) - len(faults)):.1%}. "
        f"Faulty pairs that come out: {len(wrong) / len(faults):.1%}"
    )
    for fault in FAULTS:
        print(
            f"  {fault}: {planted[fault]:,} planted, {mended[fault]:,} mended, {unmended[fault]:,} came out"
        )


def measure_aligning(corpus: Sequence[Pair], arguments: argparse.Namespace) -> None:
    prose = run_together(corpus, arguments.seed)
    made = clean([side.text for side in prose], arguments.work, len(corpus), "--align")
    right, found, possible = judge_pairs(made, prose)
    print(f"{len(made):,} pairs came out, {right / len(made):.1%} right.")
    print(f"{found / possible:.1%} of the {possible:,} that are possible were found.")


def clean(texts: Sequence[str], work: Path, pairs: int, *flags: str) -> list[Pair]:
    """Runs the command, and reports its time and memory."""
    for name, text in zip(DAMAGED, texts, strict=True):
        (work / name).write_text(text, encoding="utf-8")
    files = ["--train", *(str(work / name) for name in DAMAGED), "-o", str(work / "kept.tsv")]
    done = run_command([*NMT, "clean", *files, "--rejected", work / "rejected.tsv", "--force", *flags])
    wall, processor = done.seconds
    print(
        f"{wall:.1f} s ({processor:.1f} s of CPU), {pairs / wall:,.0f} pairs/s, {done.peak_megabytes:,.0f} MB"
    )
    return read_pairs([work / "kept.tsv"])


if __name__ == "__main__":
    sys.exit(exit_status(main))
