import threading

import pytest
import torch

from nmt.backends import warm_up
from nmt.config.schema import SpeedConfig
from nmt.errors import UsageError
from nmt.system import devices
from nmt.training.api import loading_torch

PATIENCE = 60  # seconds; only a broken overlap waits this long


@pytest.fixture(autouse=True)
def second_gpu(monkeypatch):
    """The calling thread has chosen it, and as in CUDA, another thread's default is the first."""
    caller = threading.current_thread()

    def device_name(name):
        return f"cuda:{int(threading.current_thread() is caller)}" if name == "auto" else name

    monkeypatch.setattr(devices, "device_name", device_name)


@pytest.mark.parametrize("fused", [True, False])
def test_the_callers_gpu_and_triton_start_while_the_data_is_prepared(monkeypatch, fused):
    together, started = threading.Barrier(2 + fused, timeout=PATIENCE), []

    def meet(device):
        started.append(device)
        together.wait()

    monkeypatch.setattr(warm_up, "open_device", meet)
    monkeypatch.setattr(warm_up, "start_triton", meet)
    with loading_torch("auto", SpeedConfig(fused=fused)):
        together.wait()
    assert started == [torch.device("cuda:1")] * (1 + fused)


def test_a_failed_warm_up_hides_no_error_in_the_data_and_leaves_no_thread(monkeypatch):
    failed, before = threading.Event(), set(threading.enumerate())

    def fail(device):
        failed.set()
        raise RuntimeError("CUDA error: out of memory")

    monkeypatch.setattr(warm_up, "open_device", fail)
    monkeypatch.setattr(warm_up, "start_triton", fail)
    with pytest.raises(UsageError, match="no pair"), loading_torch("auto", SpeedConfig()):
        assert failed.wait(PATIENCE)
        raise UsageError("no pair is left")
    assert set(threading.enumerate()) <= before


@pytest.mark.gpu
def test_the_warm_up_runs_on_a_real_gpu():
    """In a run, its failure would only show as a slow start."""
    warm_up.open_device(torch.device("cuda:0"))
    warm_up.start_triton(torch.device("cuda:0"))
    assert torch.cuda.is_initialized()
