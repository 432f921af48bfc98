"""How fast the host can feed a GPU: training and translation without the device's work. It needs no GPU.

    python scripts/benchmarks/host_ceiling.py training train.de train.en
    torchrun --nproc-per-node 8 scripts/benchmarks/host_ceiling.py training train.de train.en
    python scripts/benchmarks/host_ceiling.py translation MODEL valid.de valid.en

Training draws the `speed` recipe's batches as for a GPU, and drops them. The rate by processor time is what
one core gives a worker, however many workers share this machine. In translation, the search answers at once
with the reference, and all around it is real. Launching kernels and copying to the device are not timed.
"""

import sys
import tempfile
from collections.abc import Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median

from harness.report import argument_parser, exit_status, header, processor_name, row
from harness.timing import timed
from nmt import Translator
from nmt.config.recipes import find_recipe, read_recipe
from nmt.config.schema import DataConfig
from nmt.data.batches import BatchStream, Position
from nmt.data.prepare import prepare
from nmt.data.survey import survey
from nmt.search.hypotheses import Found, Hypothesis, SearchTask
from nmt.search.options import SearchOptions
from nmt.storage.model_folder import StoredModel
from nmt.text.lines import read_lines
from nmt.training.workers import join_workers

EPOCHS, ROUNDS = 12, 5  # the epochs are for each worker


def training(files: Sequence[Path]) -> None:
    config = read_recipe(find_recipe("speed")).config()
    with join_workers("cpu") as workers, tempfile.TemporaryDirectory() as name:
        given = DataConfig.model_validate({"train": [{"files": list(map(str, files))}], "clean": False})
        data = prepare(survey(given, config.seed, Path(name)), config.vocab, Path(name))
        stream = BatchStream(data.train, data.vocabulary, config, True, data.word_tables)
        count = EPOCHS * stream.batches_per_epoch * workers.count

        def own_tokens(threads: int) -> int:
            batches = islice(stream.batches(Position(), workers=workers, threads=threads), count)
            return sum(batch.tokens for batch in batches if batch.target.size)

        lines = [header(processor_name(), "Tokens/s by the wall clock", "By processor time")]
        for threads in sorted({1, workers.batch_threads}):
            tokens, spent = timed(partial(own_tokens, threads))
            rates = (f"{-workers.largest(-tokens / each)[0]:,.0f}" for each in (spent.wall, spent.processor))
            lines.append(row(f"The slowest of {workers.count} workers; threads: {threads}", *rates))
        if workers.leads:
            print(*lines, sep="\n")


def translation(model: Path, source: Path, reference: Path) -> None:
    lines, stored = list(read_lines(source)), StoredModel(model)
    sides = (
        stored.vocabulary.source.encode(lines),
        stored.vocabulary.target.encode(list(read_lines(reference))),
    )
    answers = {
        tuple(ids): [Hypothesis(own, [-0.1] * (len(own) + 1), -0.1)] for ids, own in zip(*sides, strict=True)
    }
    usual = next(iter(answers.values()))  # for a line that the text stages changed

    def search(tasks: Sequence[SearchTask], _: SearchOptions) -> Found:
        return [answers.get(tuple(task.source), usual) for task in tasks]

    def rate(raw: bool) -> float:
        """Loaded anew, so that nothing is remembered from the round before."""
        translator = Translator.load(model, device="cpu")
        vars(translator._searcher)["_search"] = search
        translator.translate(lines[:20], raw=raw)
        return len(lines[20:]) / timed(partial(translator.translate, lines[20:], raw=raw))[1].processor

    print(header(processor_name(), "Sentences/s"))
    for name, raw in (("No flags", False), ("`--raw`", True)):
        print(row(name, f"{median(rate(raw) for _ in range(ROUNDS)):,.0f}"))


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("what", choices=("training", "translation"))
    parser.add_argument("paths", nargs="+", type=Path)
    given = parser.parse_args()
    if len(given.paths) != (2 if given.what == "training" else 3):
        parser.error("give two files for training, or a model and two files for translation")
    training(given.paths) if given.what == "training" else translation(*given.paths)


if __name__ == "__main__":
    sys.exit(exit_status(main))
