"""Runs `nmt train` in a process of its own, with a fault built in."""

import errno
import os
import resource
import signal
import sys
from pathlib import Path

from nmt.cli.main import main
from nmt.training import update


def train_with_fault(command: list[str], run: Path, fault: str, moment: int, counted: Path) -> None:
    """The fault strikes at the `moment`th event of its kind. A run that is spared writes their number."""
    events = 0

    def strikes() -> bool:
        nonlocal events
        events += 1
        return events == moment

    def kill() -> None:
        os.kill(os.getpid(), signal.SIGKILL)

    def on_file_event(event: str, arguments: tuple) -> None:
        changes = event in ("os.rename", "os.remove", "os.mkdir", "os.truncate")
        if (changes or event == "open") and str(run) in str(arguments[0]) and strikes():
            kill()

    def before(function, action):
        def wrapped(*arguments):
            if strikes():
                action()
            return function(*arguments)

        return wrapped

    def fill_disk() -> None:
        os.fsync = lambda descriptor: fill_disk()
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    if fault == "kill at a file operation":
        sys.addaudithook(on_file_event)
    elif fault == "kill within an update":
        update.backpropagate = before(update.backpropagate, kill)
    elif fault == "kill by the clock":  # in milliseconds of processor time, wherever that falls
        signal.signal(signal.SIGPROF, lambda *_: kill())
        signal.setitimer(signal.ITIMER_PROF, moment / 1000)
        start = sum(os.times()[:2])
    elif fault == "full disk":
        os.fsync = before(os.fsync, fill_disk)
    elif fault == "short write" and moment:  # the system itself refuses to let a file grow past this
        sys.stdout = sys.stderr = open(os.devnull, "w")  # noqa: SIM115
        resource.setrlimit(resource.RLIMIT_FSIZE, (moment, moment))
    status = main(command)
    signal.setitimer(signal.ITIMER_PROF, 0)
    if not moment:
        if fault == "kill by the clock":
            events = int(1000 * (sum(os.times()[:2]) - start))
        elif fault == "short write":
            events = max(path.stat().st_size for path in run.rglob("*")) - 1000
        counted.write_text(str(events))
    sys.exit(status)
