"""Finding a device by its name, using it, and what it has used."""

import ctypes
import os
import re
import sys
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from nmt.errors import UsageError

if TYPE_CHECKING:
    import torch


def resolve_device(name: str) -> "torch.device":
    import torch

    return torch.device(device_name(name))


def device_name(name: str) -> str:
    """`cpu` or `cuda:N`. It imports torch only if there may be a GPU."""
    match = re.fullmatch(r"auto|cpu|cuda(?::(\d+))?", name)
    if not match:
        raise UsageError(f"unknown device {name!r}: use auto, cpu, cuda or cuda:N")
    if name == "cpu" or (name == "auto" and not _may_have_gpu()):
        return "cpu"
    import torch

    if not torch.cuda.is_available():
        if name == "auto":
            return "cpu"
        cause = "no GPU is visible" if torch.version.cuda else "this build of torch has no CUDA support"
        raise UsageError(f"cannot use device {name}: {cause}; use --device cpu")
    index = int(match[1]) if match[1] else torch.cuda.current_device()
    if index >= torch.cuda.device_count():
        raise UsageError(f"cannot use device {name}: the last GPU is cuda:{torch.cuda.device_count() - 1}")
    return f"cuda:{index}"


def _may_have_gpu() -> bool:
    """Without a driver, NVIDIA's or AMD's, torch would find none."""
    if "torch" in sys.modules or os.path.exists("/dev/kfd"):
        return True
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return os.environ.get("CUDA_VISIBLE_DEVICES") != ""


def current(device: "torch.device") -> AbstractContextManager[object]:
    """Triton launches on the current GPU, whichever one its tensors are on."""
    import torch

    return torch.cuda.device(device if device.type == "cuda" else -1)


def peak_memory(device: "torch.device") -> int | None:
    """Bytes reserved on a GPU, else the process's largest resident size."""
    if device.type == "cuda":
        import torch

        return torch.cuda.max_memory_reserved(device)
    if sys.platform == "win32":
        return None
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
