"""Time and memory from raw text to the first batches, on synthetic corpora of growing size.

    python scripts/benchmarks/data_preparation.py 1000000 10000000

Memory is the peak of RssAnon, which leaves out mapped files, so this needs Linux. Each measurement
has a process of its own. Ten million pairs need about 6 GB in the temporary folder.
"""

import multiprocessing
import os
import re
import string
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from harness.report import argument_parser, exit_status, header, row
from harness.timing import Seconds, timed
from nmt.config.schema import Config, Corpus, DataConfig
from nmt.data.batches import BatchStream, Position
from nmt.data.prepare import prepare
from nmt.data.survey import survey

WORD_TYPES = 50_000
WORDS_PER_SENTENCE = (6, 19)  # twelve on average, as in Multi30k
PAIRS_PER_WRITE = 100_000
FIRST_BATCHES = 10


def write_corpus(paths: list[Path], pairs: int) -> None:
    """Made-up words, as frequent as Zipf's law says, the common ones short, translated one by one."""
    ranks = np.arange(1, WORD_TYPES + 1)
    cumulative = np.cumsum(1 / ranks) / np.sum(1 / ranks)
    for side, path in enumerate(paths):
        spelling_rng, rng = np.random.default_rng(side + 1), np.random.default_rng(0)
        letters = np.array(list(string.ascii_lowercase[6 * side :][:20]))
        words = ["".join(spelling_rng.choice(letters, 2 + int(np.log(rank) / 2))) for rank in ranks]
        spellings = np.array([word + end for end in (" ", ".\n") for word in words], object)
        with path.open("w", encoding="utf-8") as file:
            for start in range(0, pairs, PAIRS_PER_WRITE):
                ends = np.cumsum(rng.integers(*WORDS_PER_SENTENCE, min(PAIRS_PER_WRITE, pairs - start)))
                drawn = np.searchsorted(cumulative[:-1], rng.random(ends[-1]))
                drawn[ends - 1] += WORD_TYPES
                file.write("".join(spellings[drawn].tolist()))


def anonymous_megabytes(pid: int) -> float:
    return int(re.findall(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / 1e6


def start_up(paths: list[Path], folder: Path) -> None:
    """What `nmt train` does with data before its first update."""
    config = Config(data=DataConfig(train=[Corpus(files=[str(path) for path in paths])]))
    data = prepare(survey(config.data, config.seed, folder), config.vocab, folder)
    stream = BatchStream(data.train, data.vocabulary, config, fixed_shapes=True, word_tables=data.word_tables)
    with closing(stream.batches(Position())) as batches:
        list(islice(batches, FIRST_BATCHES))


def measure(paths: list[Path], folder: Path) -> tuple[Seconds, float]:
    """Memory is watched from outside, where no library call can hold up the watcher."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        pid = process.submit(os.getpid).result()
        work = process.submit(timed, partial(start_up, paths, folder))
        peak = anonymous_megabytes(pid)
        while wait([work], timeout=0.02).not_done:
            peak = max(peak, anonymous_megabytes(pid))
        return work.result()[1], peak


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("pairs", type=int, nargs="+", help="corpus sizes")
    sizes = parser.parse_args().pairs
    print(header("Pairs", "Start", "Seconds", "CPU seconds", "Peak memory, MB", labels=2))
    for pairs in sizes:
        with tempfile.TemporaryDirectory(prefix="nmt-benchmark-") as folder:
            paths = [Path(folder, "train.src"), Path(folder, "train.tgt")]
            write_corpus(paths, pairs)
            for start in ("first", "again"):
                (wall, processor), megabytes = measure(paths, Path(folder, "data"))
                print(row(f"{pairs:,}", start, f"{wall:.1f}", f"{processor:.1f}", f"{megabytes:,.0f}"))


if __name__ == "__main__":
    sys.exit(exit_status(main))
