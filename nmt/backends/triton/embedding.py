"""Look-up, scaling, word dropout and positions in one kernel. The gradient needs no sort."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from nmt.backends.triton.common import load, row_options
from nmt.backends.weights import gradient_of

LOG_LONGEST_WAVE = tl.constexpr(9.210340371976184)  # ln 10,000


@triton.jit
def sinusoid(position: tl.tensor, j: tl.tensor, H: tl.constexpr) -> tl.tensor:
    angle = position * tl.exp((j % (H // 2)) * (-LOG_LONGEST_WAVE / (H // 2 - 1)))
    return tl.where(j < H // 2, tl.sin(angle), tl.cos(angle))


@triton.jit
def piece_scale(KEEP: tl.tensor, row: tl.tensor, H: tl.constexpr) -> tl.tensor:
    scale = tl.full((), H**0.5, tl.float32)
    if KEEP is not None:
        scale *= tl.load(KEEP + row).to(tl.float32)
    return scale


@triton.jit(do_not_specialize=["start", "B"], do_not_specialize_on_alignment=["IDS"])
def embed_forward(
    IDS: tl.tensor, KEEP: tl.tensor, TABLE: tl.tensor, POSITION_SCALE: tl.tensor, X: tl.tensor,
    start: tl.tensor, B: tl.tensor, H: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    row, j = tl.program_id(0).to(tl.int64), tl.arange(0, BLOCK)
    x = load(TABLE + tl.load(IDS + row).to(tl.int64) * H + j, j < H) * piece_scale(KEEP, row, H)
    x += tl.load(POSITION_SCALE) * sinusoid(start + tl.program_id(0) // B, j, H)
    tl.store(X + row * H + j, x, j < H)


@triton.jit(do_not_specialize=["start", "B"], do_not_specialize_on_alignment=["IDS"])
def embed_backward(
    IDS: tl.tensor, KEEP: tl.tensor, DX: tl.tensor, DTABLE: tl.tensor, DPOSITION_SCALE: tl.tensor,
    start: tl.tensor, B: tl.tensor, H: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    row, j = tl.program_id(0).to(tl.int64), tl.arange(0, BLOCK)
    dx = load(DX + row * H + j, j < H)
    if tl.max(tl.where(dx != 0, 1, 0)) != 0:  # padding has no gradient, and would all queue for one row
        pointers = DTABLE + tl.load(IDS + row).to(tl.int64) * H + j
        tl.atomic_add(pointers, dx * piece_scale(KEEP, row, H), j < H, sem="relaxed")
        along = tl.sum(dx * sinusoid(start + tl.program_id(0) // B, j, H))
        tl.atomic_add(DPOSITION_SCALE, along, sem="relaxed")


class Embed(torch.autograd.Function):
    """`scale` is that of the positions."""

    @staticmethod
    def forward(
        ctx: Any, ids: Tensor, table: Tensor, scale: Tensor, start: int, keep: Tensor | None, dtype: Any
    ) -> Tensor:
        ids, keep = ids.contiguous(), None if keep is None else keep.contiguous()
        x = table.new_empty(*ids.shape, table.shape[1], dtype=dtype)
        embed_forward[(ids.numel(),)](
            ids, keep, table, scale, x, start, ids.shape[1], **row_options(x.shape[2])
        )
        ctx.inputs = ids, table, scale, start, keep, dtype
        return x

    @staticmethod
    def backward(ctx: Any, dx: Tensor) -> tuple[None, ...]:
        ids, table, scale, start, keep, _ = ctx.inputs
        dx, totals = dx.contiguous(), (gradient_of(table), gradient_of(scale))
        embed_backward[(ids.numel(),)](
            ids, keep, dx, *totals, start, ids.shape[1], **row_options(dx.shape[2])
        )
        return (None,) * len(ctx.inputs)
