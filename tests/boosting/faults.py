"""Runs `nmt boost` in a process of its own, which is struck by a signal at a chosen moment."""

import os
import sys

from nmt.cli.main import main


def boost_with_signal(command: list[str], number: int, place: str, moment: int) -> None:
    """At the `moment`th time that a file with `place` in its path takes its name."""
    events = 0

    def on_event(event: str, arguments: tuple) -> None:
        nonlocal events
        if event == "os.rename" and place in str(arguments[1]):
            events += 1
            if events == moment:
                os.kill(os.getpid(), number)

    sys.addaudithook(on_event)
    sys.exit(main(command))
