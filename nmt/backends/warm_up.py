"""What a process pays once for its first work on a GPU, as calls that a thread can make early."""

from importlib import import_module

import torch

from nmt.backends.triton_needs import triton_obstacle
from nmt.system.devices import current


def open_device(device: torch.device) -> None:
    """Makes the device's context, and loads cuBLAS."""
    with current(device):
        matrix = torch.zeros(64, 64, device=device)
        torch.mm(matrix, matrix)


def start_triton(device: torch.device) -> None:
    """Before its first kernel, which the question launches, Triton loads its driver and hashes itself."""
    if not triton_obstacle(device):
        for name in ("accelerator", "search"):
            import_module(f"nmt.backends.triton.{name}")
