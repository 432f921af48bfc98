"""How fast the host can feed a GPU: training and translation without the device's work. It needs no GPU.

    python scripts/benchmarks/host_ceiling.py training train.de train.en
    torchrun --nproc-per-node 8 scripts/benchmarks/host_ceiling.py training train.de train.en
    python scripts/benchmarks/host_ceiling.py translation MODEL train.de train.en

Training draws the `speed` recipe's batches as for a GPU, and drops them. The rate by processor time is what
one core gives a worker, however many workers share this machine. In translation, the search answers at once
with the reference, and all around it is real; the model must be one without phrases. With enough cores for
the text workers, the limit is the process that has the device. Launching kernels and copying are not timed.
"""

import gc
import sys
import tempfile
from collections import deque
from collections.abc import Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from harness.report import argument_parser, exit_status, header, processor_name, row
from harness.timing import timed
from nmt.config.recipes import find_recipe, read_recipe
from nmt.config.schema import DataConfig
from nmt.data.batches import BatchStream, Position
from nmt.data.prepare import prepare
from nmt.data.survey import survey
from nmt.search.batching import BUDGETS
from nmt.search.hypotheses import Found, Hypothesis, SearchTask
from nmt.search.options import SearchOptions
from nmt.storage.model_folder import StoredModel
from nmt.system.threads import usable_cores
from nmt.text.lines import read_lines
from nmt.training.workers import join_workers
from nmt.translate.translator import with_engine
from nmt.translate.workers import OBJECTS_BETWEEN_COLLECTIONS

EPOCHS, ROUNDS = 12, 3  # the epochs are for each worker
CALLS = (
    ("Texts", "stream", False),
    ("With warnings, as the command", "search", False),
    ("Raw texts", "stream", True),
)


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


class Answers:
    """An engine that knows each source's reference, and attends evenly."""

    honoured = set(SearchOptions.model_fields)

    def __init__(self, model: StoredModel, lines: list[str], references: list[str]) -> None:
        sources, targets = model.vocabulary.source.encode(lines), model.vocabulary.target.encode(references)
        self._known = {
            tuple(ids): [Hypothesis(own, [-0.1] * (len(own) + 1), -0.1)]
            for ids, own in zip(sources, targets, strict=True)
        }
        self._usual = self._known[tuple(sources[0])]  # for a line that the text stages changed

    def search(self, tasks: Sequence[SearchTask], _: SearchOptions) -> Found:
        return [self._known.get(tuple(task.source), self._usual) for task in tasks]

    def attention(self, tasks: Sequence[SearchTask], found: Sequence[Hypothesis]) -> list[np.ndarray]:
        shapes = [(len(own.tokens) + 1, len(task.source) + 1) for task, own in zip(tasks, found, strict=True)]
        return [np.full(shape, 1 / shape[1], np.float32) for shape in shapes]


def translation(model: Path, source: Path, reference: Path) -> None:
    lines, stored = list(read_lines(source)), StoredModel(model)
    engine: Any = Answers(stored, lines, list(read_lines(reference)))
    gc.freeze()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)  # as the command does

    def rates(method: str, raw: bool, workers: int) -> tuple[float, float]:
        """A new translator, so that nothing is remembered from the round before."""
        translator = with_engine([stored], BUDGETS["cuda"]._replace(workers=workers), engine)
        spent = timed(lambda: deque(getattr(translator, method)(lines, raw=raw), 0))[1]
        return len(lines) / spent.wall, len(lines) / spent.processor

    title = f"Sentences/s on {usable_cores()} cores"
    print(header(processor_name(), "In one process", title, "By the time of the process with the device"))
    for name, method, raw in CALLS:
        alone = median(rates(method, raw, 0)[1] for _ in range(ROUNDS))
        shared = [rates(method, raw, BUDGETS["cuda"].workers) for _ in range(ROUNDS)]
        print(row(name, *(f"{rate:,.0f}" for rate in (alone, *map(median, zip(*shared, strict=True))))))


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
