"""How many threads work on the CPU: one setting for torch and the native engine, without importing torch."""

import os
import sys
from contextvars import ContextVar

# Of the cores, for a thread that searches natively beside others.
THREAD_SHARE: ContextVar[int | None] = ContextVar("thread_share", default=None)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def cpu_threads() -> int:
    """As many as torch uses, or would use if it were imported."""
    if get_num_threads := getattr(sys.modules.get("torch"), "get_num_threads", None):
        return int(get_num_threads())
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return int(asked) if asked.isdecimal() and int(asked) else usable_cores()


def set_cpu_threads(count: int) -> None:
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(count)
    else:
        os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = str(count)
