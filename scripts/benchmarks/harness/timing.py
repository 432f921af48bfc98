"""Times a call or a command, and compares contenders that take turns, so that a slow spell falls on all."""

import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

NMT = [sys.executable, "-P", "-m", "nmt"]  # -P: the package on PYTHONPATH, not the one in this folder

# Run by a small process, since a child starts with its parent's peak of memory.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:])
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(f"\\n{time.perf_counter() - start} {usage.ru_utime + usage.ru_stime} {peak}", end="")
sys.exit(status)
"""

Result = TypeVar("Result")


class Seconds(NamedTuple):
    wall: float
    processor: float  # of all threads; a busy machine changes it least


class Finished(NamedTuple):
    lines: list[str]  # of its standard output
    seconds: Seconds
    peak_megabytes: float


class Ratio(NamedTuple):
    """The median of each round's ratio, and its quartiles."""

    low: float
    median: float
    high: float

    @classmethod
    def of(cls, numerators: Sequence[float], denominators: Sequence[float]) -> "Ratio":
        return cls(*np.quantile(np.divide(numerators, denominators), [0.25, 0.5, 0.75]))

    def __str__(self) -> str:
        return f"{self.median:.2f}× ({self.low:.2f} to {self.high:.2f})"


def timed(work: Callable[[], Result]) -> tuple[Result, Seconds]:
    wall, processor = time.perf_counter(), time.process_time()
    result = work()
    return result, Seconds(time.perf_counter() - wall, time.process_time() - processor)


def run_command(
    words: Sequence[object], environment: Mapping[str, str] | None = None, stdin: bytes = b""
) -> Finished:
    command = [str(word) for word in words]
    done = subprocess.run(
        [sys.executable, "-c", _MEASURE, *command], input=stdin, stdout=subprocess.PIPE, env=environment
    )
    if done.returncode:
        raise subprocess.CalledProcessError(done.returncode, command)
    output, _, figures = done.stdout.decode().rpartition("\n")
    wall, processor, peak = map(float, figures.split())
    return Finished(output.split("\n")[:-1], Seconds(wall, processor), peak / 1e6)


def take_turns(
    contenders: Sequence[Callable[[], Result]], rounds: int, seconds: float = 0
) -> list[list[Result]]:
    """Each contender's results, from at least `rounds` rounds, and as many more as begin in `seconds`."""
    deadline = time.monotonic() + seconds
    results: list[list[Result]] = [[] for _ in contenders]
    while len(results[0]) < rounds or time.monotonic() < deadline:
        for contender, own in zip(contenders, results, strict=True):
            own.append(contender())
    return results
