"""Turns SIGTERM, Ctrl-C and a closed terminal into a request to stop."""

import _thread
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from traceback import walk_stack
from types import FrameType

from nmt.system.stopping import leave_unless_held, stop_signals

RETRY_SECONDS = 0.01


class Interrupted(BaseException):
    """Raised into work that can be dropped. Like KeyboardInterrupt, it passes `except Exception`."""


class StopRequest:
    def __init__(self) -> None:
        self.signal_number = 0  # none yet
        self._interrupts = False
        self._retry: threading.Timer | None = None

    @property
    def message(self) -> str:
        return f"Stopped by {signal.Signals(self.signal_number).name}; the same command goes on"

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Takes over the signals, and gives them back. Only the main thread can."""
        numbers = stop_signals() if threading.current_thread() is threading.main_thread() else []
        previous = {number: signal.signal(number, self._receive) for number in numbers}
        try:
            yield
        finally:
            if self._retry:
                self._retry.join()  # or its signal would reach the handler from before
            for number, handler in previous.items():
                signal.signal(number, signal.SIG_DFL if handler is None else handler)

    @contextmanager
    def interrupting(self) -> Iterator[None]:
        """Within this block a signal raises `Interrupted`; elsewhere it is only noted."""
        self._interrupts = True
        try:
            if self.signal_number:
                raise Interrupted
            yield
        except Exception as error:
            if self.signal_number:  # work that is cut short may fail in its own way
                raise Interrupted from error
            raise
        finally:
            self._interrupts = False

    def _receive(self, number: int, frame: FrameType | None) -> None:
        self.signal_number = self.signal_number or number
        leave_unless_held(self.signal_number, self.message)
        if not self._interrupts:
            return
        if frame and _may_hold_the_import_lock(frame):
            if self._retry:
                self._retry.cancel()
            retry = threading.Timer(RETRY_SECONDS, _thread.interrupt_main, [signal.Signals(number)])
            self._retry = retry
            retry.start()
            return
        self._interrupts = False  # a second signal must not break the cleaning up
        raise Interrupted


def _may_hold_the_import_lock(frame: FrameType) -> bool:
    """An exception would then leave it held, and the thread that imports torch waiting for ever."""
    within_a_handler = any(each.f_code is StopRequest._receive.__code__ for each, _ in walk_stack(frame))
    return within_a_handler or frame.f_code.co_filename.startswith("<frozen importlib")
