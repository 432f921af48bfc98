"""Pieces that the Triton kernels share. A row is held in one block, masked beyond its true width."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor
from triton.language.target_info import is_cuda

EPSILON = tl.constexpr(1e-5)  # layer norm's, as in torch
FUSING = {"enable_fp_fusion": True}  # for every launch: not every Triton fuses a multiply-add unasked


def row_options(width: int) -> dict[str, Any]:
    """Launch options for a kernel with one program for each row of `width` columns."""
    block = triton.next_power_of_2(width)
    return {"H": width, "BLOCK": block, "num_warps": min(max(block // 128, 1), 16), **FUSING}


def empty_fp32(like: Tensor, *shape: int) -> Tensor:
    return like.new_empty(shape, dtype=torch.float32)


@triton.jit
def idle(UNUSED: tl.tensor) -> None:
    """The cheapest kernel to compile."""
    pass


@triton.jit
def load(pointers: tl.tensor, mask: tl.tensor) -> tl.tensor:
    return tl.load(pointers, mask, 0.0).to(tl.float32)


@triton.jit
def only_if(condition: tl.tensor, mask: tl.tensor) -> tl.tensor:
    """`condition & mask`, which the interpreter of Triton 3.9 refuses where the condition is a scalar."""
    return tl.where(condition, mask, False)


@triton.jit
def tanh(x: tl.tensor) -> tl.tensor:
    return 2 * tl.sigmoid(2 * x) - 1


@triton.jit
def quick_tanh(x: tl.tensor, DATA: tl.tensor) -> tl.tensor:
    """Where DATA is bf16, NVIDIA's one-instruction tanh is finer than the data."""
    if DATA.dtype.element_ty == tl.bfloat16 and is_cuda():
        return tl.inline_asm_elementwise("tanh.approx.f32 $0, $1;", "=f,f", [x], tl.float32, True, 1)
    else:
        return tanh(x)


@triton.jit
def quick_sigmoid(x: tl.tensor, DATA: tl.tensor) -> tl.tensor:
    return 0.5 + 0.5 * quick_tanh(0.5 * x, DATA)


@triton.jit
def sum_parts(pointers: tl.tensor, stride: tl.tensor, mask: tl.tensor, PARTS: tl.constexpr) -> tl.tensor:
    total = load(pointers, mask)
    for part in tl.static_range(1, PARTS):
        total += load(pointers + part * stride, mask)
    return total


@triton.jit
def sum_both(a: tl.tensor, b: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """Two sums for the price of one exchange between warps."""
    return tl.split(tl.sum(tl.join(a, b), 0))


@triton.jit
def moments(x: tl.tensor, inside: tl.tensor, size: tl.constexpr) -> tuple[tl.tensor, tl.tensor]:
    """The mean and the reciprocal deviation of x, which is zero outside."""
    mean = tl.sum(x) / size
    centred = tl.where(inside, x - mean, 0.0)
    return mean, tl.rsqrt(tl.sum(centred * centred) / size + EPSILON)


@triton.jit
def norm_backward(d: tl.tensor, normed: tl.tensor, scale: tl.tensor, size: tl.constexpr) -> tl.tensor:
    """From the gradient of normed = (x − mean)·scale, which is zero outside, to that of x."""
    total, along = sum_both(d, d * normed)
    return scale * (d - total / size - normed * (along / size))


@triton.jit
def affine(x: tl.tensor, GAIN: tl.tensor, BIAS: tl.tensor, at: tl.tensor, inside: tl.tensor) -> tl.tensor:
    """In every kernel, GAIN is None where the norm is off."""
    if GAIN is not None:
        x *= load(GAIN + at, inside)
    return x + load(BIAS + at, inside)


@triton.jit
def locate(
    LENGTHS: tl.tensor, step: tl.tensor, T: tl.tensor, B: tl.tensor, D: tl.constexpr
) -> tuple[tl.tensor, tl.tensor, tl.tensor, tl.tensor, tl.tensor]:
    """Where program (b, d) is at this step of a time loop.

    Returns its row in a (D, B) scratch; its row in a (T, B, D) record; its rows before and after the step
    in a (T + 1, B, D) record of states; and whether the position counts. The second direction walks down
    from T − 1 and holds a zero state until it meets its sentence, so nothing has to be reversed.
    """
    b, d = tl.program_id(0), tl.program_id(1)
    time = step + d * (T - 1 - 2 * step)
    row = ((time * B + b) * D + d).to(tl.int64)
    live = b >= 0
    if D == 2:
        live = (d == 0) | (time < tl.load(LENGTHS + b))
    return (d * B + b).to(tl.int64), row, row + 2 * d * B * D, row + B * D, live
