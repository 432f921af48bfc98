import subprocess
import sys
import sysconfig

import pytest
import torch

from nmt.backends import triton_needs
from nmt.backends.triton_needs import triton_obstacle

GPU = torch.device("cuda", 0)


@pytest.fixture(autouse=True)
def t4(monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (7, 5))
    monkeypatch.setattr(triton_needs, "find_spec", lambda name: True)
    monkeypatch.setattr(triton_needs, "_launch_a_kernel", lambda device: None)
    monkeypatch.setenv("CC", sys.executable)
    triton_needs._failure_of_a_kernel.cache_clear()
    yield
    triton_needs._failure_of_a_kernel.cache_clear()


def test_a_t4_has_no_obstacle_but_an_older_card_has(monkeypatch):
    assert triton_obstacle(GPU) is None
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (6, 0))
    assert "too old" in triton_obstacle(GPU)


@pytest.mark.parametrize(("system", "package"), [("linux", "triton"), ("win32", "triton-windows")])
def test_a_missing_triton_is_named_as_this_system_has_it(monkeypatch, system, package):
    monkeypatch.setattr(triton_needs, "find_spec", lambda name: None)
    monkeypatch.setattr(sys, "platform", system)
    assert triton_obstacle(GPU).endswith(f"pip install {package}")


def test_a_missing_c_compiler_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CC")
    monkeypatch.setattr(sys, "platform", "linux")
    assert "install gcc" in triton_obstacle(GPU)


@pytest.mark.parametrize(
    ("has_headers", "said"), [(False, "-dev"), (True, "fails here with CalledProcessError")]
)
def test_a_kernel_that_cannot_be_built_is_an_obstacle_and_no_error(monkeypatch, tmp_path, has_headers, said):
    def build(device):
        raise subprocess.CalledProcessError(1, ["gcc", "cuda_utils.c"])

    (tmp_path / ("Python.h" if has_headers else "pyconfig.h")).touch()
    monkeypatch.setitem(sysconfig.get_config_vars(), "INCLUDEPY", str(tmp_path))
    monkeypatch.setattr(triton_needs, "_launch_a_kernel", build)
    assert said in triton_obstacle(GPU)
