import _imp
import os
import signal
import sys
import time
from importlib import import_module

import pytest

from nmt.training.signals import Interrupted, StopRequest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


def test_a_signal_is_only_noted_until_work_may_be_dropped():
    stop = StopRequest()
    with stop.listening():
        signal.raise_signal(signal.SIGTERM)
        signal.raise_signal(signal.SIGINT)
        assert stop.signal_number == signal.SIGTERM
        with pytest.raises(Interrupted), stop.interrupting():
            pytest.fail("the work began")


def test_work_that_fails_while_being_interrupted_still_counts_as_interrupted():
    stop = StopRequest()
    with stop.listening(), pytest.raises(Interrupted), stop.interrupting():
        try:
            signal.raise_signal(signal.SIGINT)
        finally:
            raise RuntimeError("the capture was cut short")


@pytest.mark.parametrize(("before", "stops"), [(signal.SIG_DFL, True), (signal.SIG_IGN, False)])
def test_a_closed_terminal_stops_the_run_except_under_nohup(before, stops):
    original, stop = signal.signal(signal.SIGHUP, before), StopRequest()
    try:
        with stop.listening():
            signal.raise_signal(signal.SIGHUP)
        assert (bool(stop.signal_number), signal.getsignal(signal.SIGHUP)) == (stops, before)
    finally:
        signal.signal(signal.SIGHUP, original)


def test_a_signal_within_an_import_interrupts_but_leaves_the_import_lock_free(tmp_path, monkeypatch):
    (tmp_path / "imported_late.py").touch()
    monkeypatch.syspath_prepend(tmp_path)

    def signal_once_locked(frame, event, function):
        if event == "c_return" and function is _imp.acquire_lock:
            sys.setprofile(None)
            signal.getsignal(signal.SIGINT)(signal.SIGINT, frame)

    stop = StopRequest()
    with stop.listening(), pytest.raises(Interrupted), stop.interrupting():
        sys.setprofile(signal_once_locked)
        import_module("imported_late")
        for _ in range(3000):
            time.sleep(0.01)
    assert not _imp.lock_held()
