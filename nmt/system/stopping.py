"""How a signal ends the `nmt` command: at once, unless it holds work that must be saved or answered first.

An exception would have to pass imports, destructors and threads that are waited for. So the process ends
where it stands, after the clean-ups that are pending. A program that imports nmt is never ended from here.
"""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

GRACE_SECONDS = 1.5  # for the main thread to come out of a library's call, and hear the signal itself

_clean_ups: list[Callable[[], object]] = []
_holders: list[object] = []
_owns_process = False


def stop_signals() -> list[int]:
    """Ctrl-C, SIGTERM, Windows' Ctrl-Break, and a closed terminal except under nohup."""
    others = (getattr(signal, name, None) for name in ("SIGHUP", "SIGBREAK"))
    heeded = [number for number in others if number and signal.getsignal(number) != signal.SIG_IGN]
    return [signal.SIGINT, signal.SIGTERM, *heeded]


def end_on_signals() -> None:
    global _owns_process
    _owns_process = True
    for number in stop_signals():
        if signal.getsignal(number) != signal.SIG_IGN:  # as Ctrl-C is for a script's background job
            signal.signal(number, lambda number, _: leave(128 + number, ""))
    import socket  # Windows wakes nothing but a socket

    heard, told = socket.socketpair()
    told.setblocking(False)
    signal.set_wakeup_fd(told.detach(), warn_on_full_buffer=False)
    threading.Thread(target=_watch, args=[heard.recv], name="nmt-signals", daemon=True).start()


def _watch(receive: Callable[[int], bytes]) -> None:
    """Python's handlers run only in the main thread, and only between its calls."""
    while (number := receive(1)[0]) not in stop_signals():
        pass
    while True:
        was_held = bool(_holders)
        time.sleep(GRACE_SECONDS)
        if not was_held and not _holders:
            _clean_up()
            os._exit(128 + number)


def leave_unless_held(number: int, message: str) -> None:
    """For a handler that has taken the place of this module's."""
    if _owns_process and not _holders:
        leave(128 + number, message)


def leave(status: int, message: str | None = None) -> NoReturn:
    _clean_up()
    with suppress(OSError, RuntimeError, ValueError):
        if message is not None and os.isatty(2):
            print(file=sys.stderr)  # below a progress bar
        if message:
            print(message, file=sys.stderr)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError, RuntimeError, ValueError):  # it is closed, or the signal came within a write
            stream.flush()
    os._exit(status)


def _clean_up() -> None:
    for action in _clean_ups[::-1]:
        with suppress(OSError):
            action()


@contextmanager
def holding_work() -> Iterator[None]:
    """Within this block, whoever handles the signal is given the time that it takes."""
    _holders.append(None)
    try:
        yield
    finally:
        _holders.pop()


@contextmanager
def signals_put_off() -> Iterator[None]:
    """Their Python handlers run after the block. Blocking them would not do: any thread may receive one."""
    is_main, arrived = threading.current_thread() is threading.main_thread(), list[int]()
    numbers = [number for number in stop_signals() if is_main and callable(signal.getsignal(number))]
    handlers = {number: signal.signal(number, lambda number, _: arrived.append(number)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for number in arrived:
            signal.raise_signal(number)


@contextmanager
def cleaning_up(action: Callable[[], object]) -> Iterator[None]:
    """Calls `action` after the block, or when a signal ends the command within it. It may be called twice."""
    _clean_ups.append(action)
    try:
        yield
    finally:
        try:
            action()
        finally:
            _clean_ups.remove(action)
