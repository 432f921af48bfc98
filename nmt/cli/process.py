"""The `nmt` program: `main` in a process that is there for nothing else, and so may be tuned and ended."""

import atexit
import gc
import sys

from nmt.system.stopping import end_on_signals, leave

# By default the collector walks all of torch's objects again and again, while they are being imported.
OBJECTS_BETWEEN_COLLECTIONS = 150_000
# A thread that feeds a GPU may wait this long for the interpreter's lock after each call. The default: 5 ms.
SWITCH_SECONDS = 0.0005


def run_process() -> int:
    end_on_signals()  # before the slower imports
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    sys.setswitchinterval(SWITCH_SECONDS)
    statuses: list[int] = []
    # After all threads and later handlers. Python would go on to free torch's objects one by one, which
    # takes longer than a short command.
    atexit.register(lambda: statuses and leave(statuses[0]))
    from nmt.cli.main import main

    statuses.append(main())
    return statuses[0]
