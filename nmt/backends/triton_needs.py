"""What the Triton kernels need of a machine, and what to install where it is missing."""

import os
import shutil
import sys
import sysconfig
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import torch

from nmt.system.devices import current

TURING = (7, 5)  # the T4: the oldest that the kernels are compiled for


def triton_obstacle(device: torch.device) -> str | None:
    """Why Triton kernels cannot run on this GPU, if they cannot."""
    if torch.cuda.get_device_capability(device) < TURING:
        return "this GPU is older than the T4, and too old for Triton"
    if find_spec("triton") is None:
        package = "triton-windows" if sys.platform == "win32" else "triton"
        return f"Triton is not installed: pip install {package}"
    # Triton for Windows brings its own.
    if sys.platform != "win32" and not any(map(shutil.which, [os.environ.get("CC", "gcc"), "clang"])):
        return "Triton needs a C compiler, and there is none: install gcc"
    return _failure_of_a_kernel(device)


@cache
def _failure_of_a_kernel(device: torch.device) -> str | None:
    """Triton builds its driver with the C compiler, compiles for this GPU and loads the result."""
    try:
        _launch_a_kernel(device)
    except Exception as error:
        if isinstance(error, torch.OutOfMemoryError):
            raise
        if not Path(sysconfig.get_config_var("INCLUDEPY") or "", "Python.h").exists():
            version = sysconfig.get_python_version()
            return f"Triton needs Python.h: install python{version}-dev, or python{version}-devel"
        cause = (str(error).strip() or "no message").splitlines()[0][:200]
        return (
            f"Triton fails here with {type(error).__name__}: {cause}; reinstall the one that torch asks for"
        )
    return None


def _launch_a_kernel(device: torch.device) -> None:
    from nmt.backends.triton.common import idle

    with current(device):
        idle[(1,)](torch.empty(1, device=device))
