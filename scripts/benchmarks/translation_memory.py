"""Times a large translation memory, made of the words of a real text.

python scripts/benchmarks/translation_memory.py SOURCE --units 1000000
"""

import random
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

from harness.report import argument_parser, exit_status
from harness.timing import timed
from nmt.formats.reader import ReadOptions
from nmt.text.lines import read_lines
from nmt.translate.resource_files import read_memory


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("source")
    parser.add_argument("--units", type=int, default=1_000_000)
    arguments, rng = parser.parse_args(), random.Random(1)
    lines = [words for words in map(str.split, read_lines(arguments.source)) if len(words) > 5]
    words = [word for line in lines for word in line]

    def varied(line: list[str], changes: int) -> list[str]:
        places = rng.sample(range(len(line)), changes)
        return [rng.choice(words) if at in places else word for at, word in enumerate(line)]

    units = [varied(rng.choice(lines), 3) for _ in range(arguments.units)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "memory.tsv")
        path.write_text(
            "".join(f"{' '.join(unit)}\t{' '.join(unit[::-1])}\n" for unit in units), encoding="utf-8"
        )
        asked = [(" ".join(unit), " ".join(varied(unit, 1))) for unit in rng.sample(units, 1000)]
        del units
        memory, reading = timed(partial(read_memory, [path], ReadOptions()))
    _, indexing = timed(partial(memory.closest, "not in it"))
    print(f"Read in {reading.processor:.1f} s, and indexed in {indexing.processor:.1f} s")
    times, found = [], 0
    for unit, line in asked:
        match, seconds = timed(partial(memory.closest, line))
        times.append(seconds.processor)
        found += match is not None and match.source in (unit, line)
    print(f"{1000 * statistics.mean(times):.2f} ms a line; {found} of {len(asked)} found their own unit")


if __name__ == "__main__":
    sys.exit(exit_status(main))
