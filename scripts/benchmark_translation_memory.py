"""Measures the peak memory of `nmt translate` for inputs of several sizes. Prints one JSON object for each.

python scripts/benchmark_translation_memory.py runs/demo sentences.txt --lines 10000 1000000
"""

import argparse
import json
import os
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

from nmt.text.lines import read_lines


def measure(model: str, lines: list[str], count: int, beam: int, folder: Path) -> dict[str, float]:
    source, output = folder / "source", folder / "output"
    with source.open("w", encoding="utf-8") as file:
        file.writelines(line + "\n" for line in islice(cycle(lines), count))
    command = [sys.executable, "-m", "nmt", "translate", model, "-i", str(source), "-o", str(output)]
    _, status, usage = os.wait4(
        os.posix_spawn(sys.executable, [*command, "--beam", str(beam)], os.environ), 0
    )
    if status:
        raise SystemExit("nmt translate failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {
        "lines": count,
        "lines_out": sum(1 for _ in read_lines(output)),
        "peak_megabytes": round(peak / 1e6, 1),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model")
    parser.add_argument("source", help="repeated to make each input")
    parser.add_argument("--lines", type=int, nargs="+", default=[10_000, 1_000_000])
    parser.add_argument("--beam", type=int, default=1)
    arguments = parser.parse_args()
    lines = list(read_lines(arguments.source))
    with tempfile.TemporaryDirectory() as folder:
        for count in arguments.lines:
            print(
                json.dumps(measure(arguments.model, lines, count, arguments.beam, Path(folder))), flush=True
            )


if __name__ == "__main__":
    main()
