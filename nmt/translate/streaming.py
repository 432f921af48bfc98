"""Batches from a stream that may stay open: whatever has arrived is answered, without waiting for more."""

import threading
from collections.abc import Iterable, Iterator

from nmt.translate.windows import WINDOW_CHARACTERS

MOST_WAITING = 8192  # lines


def arrivals(lines: Iterable[str]) -> Iterator[list[str]]:
    """A line by itself if it comes alone, and large batches if lines come faster than they are taken."""
    waiting: list[str] = []
    characters = 0
    ended: list[BaseException | None] = []
    changed = threading.Condition()

    def read() -> None:
        nonlocal characters
        failure = None
        try:
            for line in lines:
                with changed:
                    while len(waiting) >= MOST_WAITING or characters >= WINDOW_CHARACTERS:
                        changed.wait()
                    waiting.append(line)
                    characters += len(line)
                    changed.notify()
        except Exception as error:
            failure = error
        with changed:
            ended.append(failure)
            changed.notify()

    threading.Thread(target=read, daemon=True).start()  # a daemon, as it may be waiting for input at exit
    while True:
        with changed:
            while not waiting and not ended:
                changed.wait()
            batch, waiting, characters = waiting, [], 0
            changed.notify()
        if batch:
            yield batch
        elif ended[0] is None:
            return
        else:
            raise ended[0]
