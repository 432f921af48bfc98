"""Names the machine, and measures how fast it multiplies large matrices."""

import time

import torch

from harness.report import processor_name
from side_by_side.results import Machine

TRIALS = 10


def measure_machine(device: str) -> Machine:
    if device == "cuda":
        name, size, dtype, label = torch.cuda.get_device_name(), 8192, torch.bfloat16, "bf16"
    else:
        name, size, dtype, label = (
            f"{processor_name()}, {torch.get_num_threads()} threads",
            2048,
            torch.float32,
            "fp32",
        )
    seconds = _fastest_matmul(torch.randn(size, size, device=device, dtype=dtype))
    torch.cuda.empty_cache()
    return Machine(
        description=f"{name}, torch {torch.__version__}", matrix_type=label, matrix_rate=2 * size**3 / seconds
    )


def _fastest_matmul(matrix: torch.Tensor) -> float:
    times = []
    for _ in range(TRIALS):
        start = time.perf_counter()
        (matrix @ matrix)[0, 0].item()  # reading an entry waits for a GPU
        times.append(time.perf_counter() - start)
    return min(times)
