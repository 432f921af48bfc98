"""A benchmark's command line, its Markdown tables and its errors."""

import argparse
import io
import platform
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )


def row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def header(*titles: str, labels: int = 1) -> str:
    """The first `labels` columns hold words, and the others figures."""
    rules = ["---" if column < labels else "---:" for column in range(len(titles))]
    return f"{row(*titles)}\n{row(*rules)}"


def processor_name() -> str:
    listing = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", listing.read_text()) if listing.exists() else None
    return name[1] if name else platform.processor() or platform.machine()


def exit_status(main: Callable[[], int | None]) -> int:
    """Runs a benchmark, whose errors are told as the `nmt` command tells them."""
    from nmt.errors import RunError, UsageError

    if isinstance(sys.stdout, io.TextIOWrapper):  # so that a long run shows each row as it comes
        sys.stdout.reconfigure(line_buffering=True)
    try:
        return main() or 0
    except (UsageError, RunError, subprocess.CalledProcessError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
