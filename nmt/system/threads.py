"""How many threads work on the CPU: one setting for torch and the native engine, without importing torch."""

import os
import sys
from contextvars import ContextVar
from functools import cache

# Of the cores, for a thread that searches natively beside others.
THREAD_SHARE: ContextVar[int | None] = ContextVar("thread_share", default=None)


@cache
def usable_cores() -> int:
    """Within the process's affinity and its container's quota."""
    from loky import cpu_count

    return int(cpu_count())


def cpu_threads() -> int:
    """As many as were asked for, or else as torch would use: one for each physical core, if it can tell."""
    asked, torch = os.environ.get("OMP_NUM_THREADS", ""), sys.modules.get("torch")
    count = int(asked) if asked.isdecimal() else 0
    if get_num_threads := getattr(torch, "get_num_threads", None):
        return int(get_num_threads()) if count else min(int(get_num_threads()), usable_cores())
    return count or usable_cores()


def set_cpu_threads(count: int) -> None:
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(count)
    else:
        os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = str(count)
