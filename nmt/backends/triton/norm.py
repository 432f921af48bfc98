"""Layer norm, and the gradients of any norm's gain and bias."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from nmt.backends.time_loops import Affine
from nmt.backends.triton.common import FUSING, affine, empty_fp32, load, moments, norm_backward, row_options
from nmt.backends.weights import gradient_of

SUMMED_ROWS, SUMMED_COLUMNS = 64, 256  # by one warp, so that no sum crosses warps


@triton.jit
def normalise(
    X: tl.tensor, GAIN: tl.tensor, BIAS: tl.tensor, Y: tl.tensor, MOMENTS: tl.tensor,
    H: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    row, j = tl.program_id(0).to(tl.int64), tl.arange(0, BLOCK)
    x = load(X + row * H + j, j < H)
    mean, scale = moments(x, j < H, H)
    tl.store(MOMENTS + row * 2, mean)
    tl.store(MOMENTS + row * 2 + 1, scale)
    tl.store(Y + row * H + j, affine((x - mean) * scale, GAIN, BIAS, j, j < H), j < H)


@triton.jit
def normalise_backward(
    X: tl.tensor, GAIN: tl.tensor, MOMENTS: tl.tensor, DY: tl.tensor, DX: tl.tensor,
    H: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    row, j = tl.program_id(0).to(tl.int64), tl.arange(0, BLOCK)
    scale = tl.load(MOMENTS + row * 2 + 1)
    normed = (load(X + row * H + j, j < H) - tl.load(MOMENTS + row * 2)) * scale
    d = load(DY + row * H + j, j < H) * load(GAIN + j, j < H)
    tl.store(DX + row * H + j, norm_backward(d, normed, scale, H), j < H)


@triton.jit(do_not_specialize=["rows", "moments_stride"], do_not_specialize_on_alignment=["MOMENTS"])
def sum_affine_gradients(
    X: tl.tensor, DY: tl.tensor, MOMENTS: tl.tensor, DGAIN: tl.tensor, DBIAS: tl.tensor,
    rows: tl.tensor, size: tl.tensor, x_stride: tl.tensor, dy_stride: tl.tensor, moments_stride: tl.tensor,
    ROWS: tl.constexpr, COLUMNS: tl.constexpr,
) -> None:  # fmt: skip
    j, d = tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS), tl.program_id(2)
    dgain, dbias = tl.zeros((COLUMNS,), tl.float32), tl.zeros((COLUMNS,), tl.float32)
    for start in range(0, ROWS, 8):
        n = tl.program_id(1) * ROWS + start + tl.arange(0, 8)
        row, inside = n.to(tl.int64) * tl.num_programs(2) + d, (n < rows)[:, None] & (j < size)[None, :]
        dy = load(DY + row[:, None] * dy_stride + j[None, :], inside)
        if DGAIN is not None:
            mean = load(MOMENTS + row[:, None] * moments_stride, (n < rows)[:, None])
            scale = load(MOMENTS + row[:, None] * moments_stride + 1, (n < rows)[:, None])
            dgain += tl.sum(dy * (load(X + row[:, None] * x_stride + j[None, :], inside) - mean) * scale, 0)
        dbias += tl.sum(dy, 0)
    tl.atomic_add(DBIAS + d * size + j, dbias, j < size, sem="relaxed")
    if DGAIN is not None:
        tl.atomic_add(DGAIN + d * size + j, dgain, j < size, sem="relaxed")


def add_affine_gradients(norm: Affine, x: Tensor, dy: Tensor, row_moments: Tensor) -> None:
    """x and dy are (..., D, size) and row_moments (..., D, 2); each may be a slice of its last axis."""
    size = x.shape[-1]
    directions = norm.bias.numel() // size
    rows = x.numel() // norm.bias.numel()
    dbias = gradient_of(norm.bias)
    dgain = None if norm.gain is None else gradient_of(norm.gain)
    grid = (triton.cdiv(size, SUMMED_COLUMNS), triton.cdiv(rows, SUMMED_ROWS), directions)
    strides = (tensor.stride(-2) for tensor in (x, dy, row_moments))
    sum_affine_gradients[grid](
        x, dy, row_moments, dgain, dbias, rows, size, *strides,
        ROWS=SUMMED_ROWS, COLUMNS=SUMMED_COLUMNS, num_warps=1, **FUSING,
    )  # fmt: skip


class FusedLayerNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
        rows = x.contiguous().view(-1, len(gain))
        y, row_moments = torch.empty_like(rows), empty_fp32(x, len(rows), 2)
        normalise[(len(rows),)](rows, gain, bias, y, row_moments, **row_options(len(gain)))
        ctx.save_for_backward(rows, row_moments)
        ctx.norm = Affine(gain, bias)
        return y.view(x.shape)

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        rows, row_moments = ctx.saved_tensors
        drows, dx = dy.contiguous().view_as(rows), torch.empty_like(rows)
        normalise_backward[(len(rows),)](
            rows, ctx.norm.gain, row_moments, drows, dx, **row_options(rows.shape[1])
        )
        add_affine_gradients(ctx.norm, rows, drows, row_moments)
        return dx.view(dy.shape), None, None
