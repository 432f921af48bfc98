"""A weight's gradient, by a product that leaves room on the chip for the time loop beside it.

cuBLAS fills every multiprocessor, so a loop on another stream would only wait for it.
"""

import triton
import triton.language as tl
from torch import Tensor

PROGRAMS = 0
TILE = 128


@triton.jit(do_not_specialize=["rows", "outputs", "inputs"])
def accumulate(
    TOTAL: tl.tensor, DY: tl.tensor, X: tl.tensor, rows: tl.tensor, outputs: tl.tensor, inputs: tl.tensor,
    total_stride: tl.tensor, dy_stride: tl.tensor, x_stride: tl.tensor, TILE: tl.constexpr,
) -> None:  # fmt: skip
    k = tl.arange(0, 64)
    for tile in range(tl.program_id(0), outputs * inputs, tl.num_programs(0)):
        o, i = tile // inputs * TILE + tl.arange(0, TILE), tile % inputs * TILE + tl.arange(0, TILE)
        product = tl.zeros((TILE, TILE), tl.float32)
        for start in range(0, rows, 64):
            n = (start + k)[:, None]
            dy = tl.load(DY + n * dy_stride + o[None, :], n < rows, 0.0)
            product = tl.dot(dy.T, tl.load(X + n * x_stride + i[None, :], n < rows, 0.0), product)
        tl.atomic_add(TOTAL + o[:, None] * total_stride + i[None, :], product, sem="relaxed")


def add_in_background(total: Tensor, dy: Tensor, x: Tensor) -> bool:
    """total (O, I) += dy (N, O)ᵀ · x (N, I), if the sizes suit this kernel."""
    if not PROGRAMS or total.shape[0] % TILE or total.shape[1] % TILE or total.numel() < 2**20:
        return False
    strides = (tensor.stride(0) for tensor in (total, dy, x))
    tiles = (size // TILE for size in total.shape)
    accumulate[(PROGRAMS,)](total, dy, x, len(x), *tiles, *strides, TILE=TILE, num_warps=4, num_stages=3)
    return True
