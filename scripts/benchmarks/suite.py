"""Trains each corpus of a folder with no flags, and scores the run beside its baselines.

    python scripts/benchmarks/suite.py CORPORA --out runs/suite
    python scripts/benchmarks/suite.py CORPORA --out runs/suite --only en-hau --split test --seeds 1 2

CORPORA has a folder for each corpus, named SOURCE-TARGET, with `train`, `valid` and `test` files that end in
their language, gzipped or not. A set such as `test-news` is scored with `test`, and is never given to a run.
Decide settings on `valid`, the default. The same command goes on where it was stopped.
"""

import gzip
import json
import statistics
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from harness.report import argument_parser, exit_status, header, processor_name, row
from harness.timing import NMT, run_command, timed
from nmt import Translator, UsageError
from nmt.scoring.metrics import Scorer
from nmt.storage.model_folder import StoredModel
from nmt.translate.baselines import baselines

SCORES = "BLEU", "chrF", "Length", "Loops %", "References' loops %"
RUN_FIGURES = "Worst tenth caught %", "Time over the network's", "Loading s", "Training, processor min"


def files_of(corpus: Path, name: str) -> list[Path]:
    found = [next(corpus.glob(f"{name}.{lang}*"), None) for lang in corpus.name.split("-", 1)]
    if not all(found):
        raise UsageError(f"{corpus} lacks a `{name}` file for one of the languages in its name")
    return [path for path in found if path]


def lines_of(path: Path) -> list[str]:
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return content.decode("utf-8-sig").removesuffix("\n").split("\n")


def loops(line: str) -> bool:
    """A word three times running, or three words together three times."""
    words = line.split()
    threes = Counter(zip(words, words[1:], words[2:], strict=False))
    return any(count >= 3 or len(set(three)) == 1 for three, count in threes.items())


def scores_of(lines: Sequence[str], references: Sequence[str], scorer: Scorer) -> list[float]:
    bleu, chrf = (scorer.measure(name, lines, [references]).corpus_score().score for name in ("bleu", "chrf"))
    looping = [100 * statistics.fmean(map(loops, each)) for each in (lines, references)]
    return [bleu, chrf, sum(map(len, lines)) / sum(map(len, references)), *looping]


def worst_tenth_caught(confidences: Sequence[float], chrfs: Sequence[float]) -> float:
    tenth = max(len(chrfs) // 10, 1)
    least_sure, worst = (set(np.argsort(each, kind="stable")[:tenth]) for each in (confidences, chrfs))
    return 100 * len(least_sure & worst) / tenth


def trained(corpus: Path, run: Path, seed: int, settings: Sequence[str]) -> float:
    """Returns the processor minutes of the command that ended the run."""
    record = run.with_name(f"{run.name}.minutes")
    if not record.exists():
        data = ["--train", *files_of(corpus, "train"), "--valid", *files_of(corpus, "valid")]
        flags = [word for setting in settings for word in ("--set", setting)]
        done = run_command([*NMT, "train", *data, "--out", run, "--seed", seed, *flags])
        record.write_text(str(done.seconds.processor / 60))
    return float(record.read_text())


def measured(corpus: Path, run: Path, name: str) -> dict[str, list[float]]:
    """The scores of each system on one set. The run's own are followed by its other figures."""
    record = run.with_name(f"{run.name}.{name}.json")
    if record.exists():
        return dict(json.loads(record.read_text()))
    sources, references = map(lines_of, files_of(corpus, name))
    translator, loading = timed(partial(Translator.load, run))
    model = StoredModel(run)
    outputs = baselines(model, translator, sources, {})
    outputs["`best/`"] = Translator.load(run / "best").translate(sources)
    found, ranked = timed(lambda: [each[0] for each in translator.search(sources)])
    _, alone = timed(lambda: list(translator.search(sources, only="network")))
    if model.ranking().memory:
        outputs["`--no-memory`"] = translator.translate(sources, no_memory=True)
    outputs["**the run**"] = [each.text for each in found]

    scorer = Scorer(model.card.langs[1])
    figures = {system: scores_of(lines, references, scorer) for system, lines in outputs.items()}
    chrf = scorer.measure("chrf", outputs["**the run**"], [references])
    caught = worst_tenth_caught(
        [each.confidence or 0 for each in found], list(map(chrf.score_of, chrf.counts))
    )
    figures["**the run**"] += [caught, ranked.processor / alone.processor, loading.wall]
    record.write_text(json.dumps(figures))
    return figures


def rows(corpus: Path, out: Path, split: str, seeds: Sequence[int], settings: Sequence[str]) -> Iterator[str]:
    """Each figure is the mean of the seeds."""
    runs = [out / f"{corpus.name}-{seed}" for seed in seeds]
    minutes = statistics.fmean(trained(corpus, *each, settings) for each in zip(runs, seeds, strict=True))
    for name in sorted({path.name.partition(".")[0] for path in corpus.glob(f"{split}*")}):
        found = [measured(corpus, run, name) for run in runs]
        for system in found[0]:
            means = np.mean([each[system] for each in found], axis=0).tolist()
            figures = [*means, minutes] if len(means) > len(SCORES) else means
            yield row(corpus.name, name, system, *(f"{figure:.2f}" for figure in figures))


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--out", type=Path, required=True, help="for the runs and their scores")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="these corpora")
    parser.add_argument("--split", choices=("valid", "test"), default="valid")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1])
    parser.add_argument("--set", action="append", default=[], help="a setting to try; use another --out")
    arguments = parser.parse_args()
    names = arguments.only or sorted(path.name for path in arguments.corpora.glob("*-*") if path.is_dir())
    if not names:
        raise UsageError(f"{arguments.corpora} has no folder named SOURCE-TARGET")
    print(processor_name(), "", header("Corpus", "Set", "System", *SCORES, *RUN_FIGURES, labels=3), sep="\n")
    for name in names:
        for line in rows(
            arguments.corpora / name, arguments.out, arguments.split, arguments.seeds, arguments.set
        ):
            print(line)


if __name__ == "__main__":
    sys.exit(exit_status(main))
