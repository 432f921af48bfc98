import gc
import signal

import pytest
import torch

from nmt.backends.graphs import capture
from nmt.training.signals import Interrupted, StopRequest


@pytest.fixture
def events(monkeypatch):
    """The start and end of each capture, with whether the collector could run then."""
    noted = []

    class Graph:
        def capture_begin(self, pool, capture_error_mode):
            noted.append(("begin", gc.isenabled()))

        def capture_end(self):
            noted.append(("end", gc.isenabled()))

    monkeypatch.setattr(torch.cuda, "CUDAGraph", Graph)
    return noted


def test_neither_the_collector_nor_a_signal_handler_runs_inside_a_capture(events):
    stop = StopRequest()

    def work():
        signal.raise_signal(signal.SIGTERM)
        events.append(("worked", stop.signal_number))

    with stop.listening(), pytest.raises(Interrupted), stop.interrupting():
        capture(work, None)
    assert events == [("begin", False), ("worked", 0), ("end", False)] and gc.isenabled()


def test_a_capture_that_fails_is_ended(events):
    with pytest.raises(ZeroDivisionError):
        capture(lambda: 1 / 0, None)
    assert events == [("begin", False), ("end", False)] and gc.isenabled()
