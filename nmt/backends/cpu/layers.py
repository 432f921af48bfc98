"""Layer norm and dropout for a CPU."""

from typing import Any

import torch
from torch import Tensor

from nmt.backends.cpu.kernels import PRECISIONS, Arguments, is_bf16, parts_for
from nmt.backends.native.library import Library
from nmt.model.layers import Dropout, LayerNorm


def normalise(library: Library, norm: LayerNorm, x: Tensor) -> Tensor:
    if x.dtype not in PRECISIONS:  # from changed code
        return LayerNorm.forward(norm, x)
    return NativeLayerNorm.apply(x.reshape(-1, x.shape[-1]), norm.gain, norm.bias, library).view(x.shape)


class NativeLayerNorm(torch.autograd.Function):
    """x is (N, H)."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, gain: Tensor, bias: Tensor, library: Library) -> Tensor:
        x, (rows, width) = x.contiguous(), x.shape
        y, moments = torch.empty_like(x), gain.new_empty(rows, 2)
        sizes = {"parts": parts_for(x.numel()), "bf16": is_bf16(x), "rows": rows, "width": width}
        arguments = Arguments(
            library, "NormForward", **sizes, x=x, gain=gain, bias=bias, y=y, moments=moments
        )
        arguments.run("norm_forward")
        ctx.library, ctx.sizes = library, sizes
        ctx.save_for_backward(x, gain, moments)
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        x, gain, moments = ctx.saved_tensors
        dx, daffine = torch.empty_like(x), gain.new_zeros(ctx.sizes["parts"], 2, len(gain))
        Arguments(
            ctx.library, "NormBackward", **ctx.sizes, x=x, gain=gain, moments=moments, dy=dy.contiguous(),
            dx=dx, daffine=daffine,
        ).run("norm_backward")  # fmt: skip
        return dx, *daffine.sum(0), None


def drop_out(library: Library | None, dropout: Dropout, x: Tensor) -> Tensor:
    """Cuts four 16-bit draws from each random word, where torch spends a word on each entry.

    A resumed run expects these very masks, with the library or without.
    """
    if not (dropout.training and (chance := dropout.chance)):
        return x
    words = torch.empty(x.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
    draws, least = words.view(torch.int16)[: x.numel()], int(chance * 2**16) - 2**15
    if library is None or x.dtype not in PRECISIONS:
        return x * (draws.view(x.shape) >= least).view(torch.uint8).to(x.dtype).div_(1 - chance)
    return NativeDropout.apply(x, draws, least, 1 / (1 - chance), library)


class NativeDropout(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, draws: Tensor, least: int, scale: float, library: Library) -> Tensor:
        ctx.mask = draws, least, scale, library
        y, size = x.new_empty(x.shape), x.numel()
        Arguments(
            library, "Dropout", parts=parts_for(size), bf16=is_bf16(x), size=size, least=least, scale=scale,
            draws=draws, x=x.contiguous().view(-1), y=y.view(-1),
        ).run("drop_out")  # fmt: skip
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        return NativeDropout.forward(ctx, dy, *ctx.mask), None, None, None, None
