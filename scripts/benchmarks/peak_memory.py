"""Measures the peak memory of `nmt translate` for inputs of several sizes.

python scripts/benchmarks/peak_memory.py runs/demo sentences.txt --lines 10000 1000000
"""

import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

from harness.report import argument_parser, exit_status, header, row
from harness.timing import NMT, run_command
from nmt.text.lines import read_lines


def measure(model: str, lines: list[str], count: int, beam: int, folder: Path) -> str:
    source, output = folder / "source", folder / "output"
    with source.open("w", encoding="utf-8") as file:
        file.writelines(line + "\n" for line in islice(cycle(lines), count))
    done = run_command([*NMT, "translate", model, "-i", source, "-o", output, "--beam", beam])
    written = sum(1 for _ in read_lines(output))
    return row(f"{count:,}", f"{written:,}", f"{done.peak_megabytes:.1f}", f"{done.seconds.processor:.1f}")


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("model")
    parser.add_argument("source", help="repeated to make each input")
    parser.add_argument("--lines", type=int, nargs="+", default=[10_000, 1_000_000])
    parser.add_argument("--beam", type=int, default=1)
    arguments = parser.parse_args()
    lines = list(read_lines(arguments.source))
    print(header("Lines", "Lines out", "Peak memory, MB", "CPU seconds", labels=0))
    with tempfile.TemporaryDirectory() as folder:
        for count in arguments.lines:
            print(measure(arguments.model, lines, count, arguments.beam, Path(folder)))


if __name__ == "__main__":
    sys.exit(exit_status(main))
