"""Finding a device by its name, using it, and what it has used."""

import logging
import re
import sys
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from nmt.errors import UsageError
from nmt.system.gpus import may_have_gpu, why_gpu_is_unused, why_torch_cannot_run

if TYPE_CHECKING:
    import torch

log = logging.getLogger(__name__)

BYTES_A_SLOT = 1024  # of a card, for each unit of width; translating then takes about a tenth of the card


def resolve_device(name: str) -> "torch.device":
    import torch

    return torch.device(device_name(name))


def device_name(name: str) -> str:
    """`cpu` or `cuda:N`. It imports torch only if there may be a GPU."""
    match = re.fullmatch(r"auto|cpu|cuda(?::(\d+))?", name)
    if not match:
        raise UsageError(f"unknown device {name!r}: use auto, cpu, cuda or cuda:N")
    if name == "cpu" or (name == "auto" and not may_have_gpu()):
        return "cpu"
    import torch

    if not torch.cuda.is_available():
        if name == "auto":
            return "cpu"
        cause = "no GPU is visible" if torch.version.cuda else "this build of torch has no CUDA support"
        raise UsageError(f"cannot use device {name}: {why_gpu_is_unused() or cause}; or use --device cpu")
    index = int(match[1]) if match[1] else torch.cuda.current_device()
    if index >= torch.cuda.device_count():
        raise UsageError(f"cannot use device {name}: the last GPU is cuda:{torch.cuda.device_count() - 1}")
    if why := why_torch_cannot_run(index):
        if name == "auto":
            return "cpu"
        raise UsageError(f"cannot use device {name}: {why}; or use --device cpu")
    return f"cuda:{index}"


def warn_of_unused_gpu() -> None:
    """For when `auto` has come to the CPU."""
    if why := why_gpu_is_unused():
        log.warning(f"a GPU is not used: {why}. With --device cpu this is not said")


def current(device: "torch.device") -> AbstractContextManager[object]:
    """Triton launches on the current GPU, whichever one its tensors are on."""
    import torch

    return torch.cuda.device(device if device.type == "cuda" else -1)


def slots_that_fit(most: int, width: int, device: "torch.device") -> int:
    """The positions in a batch to translate or score: fewer for a wide model on a small card."""
    if device.type != "cuda":
        return most
    import torch

    return min(most, torch.cuda.get_device_properties(device).total_memory // (BYTES_A_SLOT * width))


def peak_memory(device: "torch.device") -> int | None:
    """Bytes reserved on a GPU, else the process's largest resident size."""
    if device.type == "cuda":
        import torch

        return torch.cuda.max_memory_reserved(device)
    if sys.platform == "win32":
        return None
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
