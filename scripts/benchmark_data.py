"""Time and memory from raw text to the first batches, on synthetic corpora of growing size.

    python scripts/benchmark_data.py 1000000 10000000

Memory is the peak of RssAnon, which leaves out mapped files, so this needs Linux. Each measurement
has a process of its own. Ten million pairs need about 3 GB in the temporary folder.
"""

import argparse
import multiprocessing
import os
import re
import string
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nmt.config.schema import Config, Corpus, DataConfig
from nmt.corpus.survey import survey
from nmt.data.batches import BatchStream, Position
from nmt.data.prepare import prepare

WORD_TYPES = 50_000
WORDS_PER_SENTENCE = (6, 19)  # twelve on average, as in Multi30k
PAIRS_PER_WRITE = 100_000
FIRST_BATCHES = 10


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def write_corpus(paths: list[Path], pairs: int) -> None:
    """Made-up words, as frequent as Zipf's law says, with the common ones short."""
    ranks = np.arange(1, WORD_TYPES + 1)
    cumulative = np.cumsum(1 / ranks) / np.sum(1 / ranks)
    for side, path in enumerate(paths):
        rng, length_rng = np.random.default_rng(side + 1), np.random.default_rng(0)
        letters = np.array(list(string.ascii_lowercase))
        words = ["".join(rng.choice(letters, 2 + int(np.log(rank) / 2))) for rank in ranks]
        spellings = np.array([word + end for end in (" ", ".\n") for word in words], object)
        with path.open("w", encoding="utf-8") as file:
            for start in range(0, pairs, PAIRS_PER_WRITE):
                ends = np.cumsum(
                    length_rng.integers(*WORDS_PER_SENTENCE, min(PAIRS_PER_WRITE, pairs - start))
                )
                drawn = np.searchsorted(cumulative[:-1], rng.random(ends[-1]))
                drawn[ends - 1] += WORD_TYPES
                file.write("".join(spellings[drawn].tolist()))


def anonymous_megabytes(pid: int) -> float:
    return int(re.findall(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / 1e6


def start_up(paths: list[Path], folder: Path) -> tuple[float, float]:
    """Seconds by the clock and of CPU, for what `nmt train` does with data before its first update."""
    config = Config(data=DataConfig(train=[Corpus(files=[str(path) for path in paths])]))
    start, cpu_start = time.perf_counter(), time.process_time()
    data = prepare(survey(config.data, config.seed, folder), config.vocab, folder)
    stream = BatchStream(data.train, data.vocabulary, config, fixed_shapes=True, word_table=data.word_table)
    with closing(stream.batches(Position())) as batches:
        list(islice(batches, FIRST_BATCHES))
    return time.perf_counter() - start, time.process_time() - cpu_start


def measure(paths: list[Path], folder: Path) -> Cost:
    """Memory is watched from outside, where no library call can hold up the watcher."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        pid = process.submit(os.getpid).result()
        work = process.submit(start_up, paths, folder)
        peak = anonymous_megabytes(pid)
        while wait([work], timeout=0.02).not_done:
            peak = max(peak, anonymous_megabytes(pid))
        return Cost(*work.result(), peak)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("pairs", type=int, nargs="+", help="corpus sizes")
    sizes = parser.parse_args().pairs
    print(
        "| Pairs | Start | Seconds | CPU seconds | Peak memory, MB |\n|---:|---|---:|---:|---:|", flush=True
    )
    for pairs in sizes:
        with tempfile.TemporaryDirectory(prefix="nmt-benchmark-") as folder:
            paths = [Path(folder, "train.src"), Path(folder, "train.tgt")]
            write_corpus(paths, pairs)
            for start in ("first", "again"):
                cost = measure(paths, Path(folder, "data"))
                figures = f"{cost.seconds:.1f} | {cost.cpu_seconds:.1f} | {cost.megabytes:,.0f}"
                print(f"| {pairs:,} | {start} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
