"""The small matrix product of one time step, as a kernel that can be chained to its neighbours."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from nmt.kernels.common import await_inputs, chaining

MOST_TILES = 600  # beyond this the product is bound by arithmetic, and cuBLAS is faster
TUNING = {"DEPTH": 64, "num_stages": 4}


@triton.jit(do_not_specialize=["rows"])
def multiply(
    X: tl.tensor, W: tl.tensor, Y: tl.tensor, rows: tl.tensor, x_stride: tl.tensor, y_stride: tl.tensor,
    K: tl.constexpr, N: tl.constexpr, TRANSPOSED: tl.constexpr, ADD: tl.constexpr,
    ROWS: tl.constexpr, COLUMNS: tl.constexpr, DEPTH: tl.constexpr, CHAINED: tl.constexpr,
) -> None:  # fmt: skip
    part, k = tl.program_id(2), tl.arange(0, DEPTH)
    m, n = tl.program_id(0) * ROWS + tl.arange(0, ROWS), tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    X += (part * rows + m % rows)[:, None] * x_stride + k[None, :]
    W += part * K * N + (n[None, :] * K + k[:, None] if TRANSPOSED else k[:, None] * N + n[None, :])
    Y += (part * rows + m)[:, None] * y_stride + n[None, :]
    y = tl.zeros((ROWS, COLUMNS), tl.float32)
    await_inputs(CHAINED)
    for start in range(0, K, DEPTH):
        y = tl.dot(tl.load(X + start), tl.load(W + (start if TRANSPOSED else start * N)), y)
    if ADD:
        y += tl.load(Y, (m < rows)[:, None], 0.0)
    tl.store(Y, y, (m < rows)[:, None])


def step_product(x: Tensor, w: Tensor, out: Tensor, add: bool = False) -> None:
    """out (P, B, N) = x (P, B, K) · w (P, K, N), or += with `add`. x and out may be column slices."""
    (parts, rows, depth), size, options = x.shape, w.shape[2], chaining(x.device)
    tiles = parts * triton.cdiv(rows, 64) * size // 64
    if not options["CHAINED"] or x.dtype != torch.bfloat16 or depth % 128 or size % 128 or tiles > MOST_TILES:
        torch.baddbmm(out, x, w, beta=int(add), out=out)
        return
    columns = 128 if tiles > 160 else 64 if tiles > 66 else 32
    multiply[triton.cdiv(rows, 64), size // columns, parts](
        x, w, out, rows, x.stride(1), out.stride(1), K=depth, N=size, TRANSPOSED=w.stride(2) != 1, ADD=add,
        ROWS=64, COLUMNS=columns, **TUNING, **options,
    )  # fmt: skip
