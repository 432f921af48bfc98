"""Finding a device by its name, using it, and what it has used."""

import re
import sys
from contextlib import AbstractContextManager

import torch

from nmt.errors import UsageError


def resolve_device(name: str) -> torch.device:
    match = re.fullmatch(r"auto|cpu|cuda(?::(\d+))?", name)
    if not match:
        raise UsageError(f"unknown device {name!r}: use auto, cpu, cuda or cuda:N")
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if not torch.cuda.is_available():
        cause = "no GPU is visible" if torch.version.cuda else "this build of torch has no CUDA support"
        raise UsageError(f"cannot use device {name}: {cause}; use --device cpu")
    index = int(match[1]) if match[1] else torch.cuda.current_device()
    if index >= torch.cuda.device_count():
        raise UsageError(f"cannot use device {name}: the last GPU is cuda:{torch.cuda.device_count() - 1}")
    return torch.device("cuda", index)


def current(device: torch.device) -> AbstractContextManager[object]:
    """Triton launches on the current GPU, whichever one its tensors are on."""
    return torch.cuda.device(device if device.type == "cuda" else -1)


def peak_memory(device: torch.device) -> int | None:
    """Bytes reserved on a GPU, else the process's largest resident size."""
    if device.type == "cuda":
        return torch.cuda.max_memory_reserved(device)
    if sys.platform == "win32":
        return None
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
