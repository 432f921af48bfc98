"""What a process pays once for its first work on a GPU, as calls that a thread can make early."""

from importlib import import_module

import torch

from nmt.backends.choose import triton_obstacle
from nmt.devices import current


def open_device(device: torch.device) -> None:
    """Makes the device's context, and loads cuBLAS."""
    with current(device):
        matrix = torch.zeros(64, 64, device=device)
        torch.mm(matrix, matrix)


def start_triton(device: torch.device) -> None:
    """Before it compiles or even looks up a kernel, Triton loads its driver and hashes its own compiler."""
    if not triton_obstacle(device):
        for name in ("accelerator", "search"):
            import_module(f"nmt.backends.triton.{name}")
        from nmt.backends.triton.common import idle

        with current(device):
            idle.warmup(torch.float32, grid=(1,))
