"""How the fast paths read weights and write their gradients.

Autograd would cast each weight, build its gradient, cast that back and add it up. Here matmuls read a
low-precision shadow, and add straight into `weight.grad`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor


def gradient_of(weight: Tensor) -> Tensor:
    if weight.grad is None:
        weight.grad = torch.zeros_like(weight)
    return weight.grad


def add_matmul(total: Tensor, dy: Tensor, x: Tensor) -> None:
    """total (O, I) += dy (N, O)ᵀ · x (N, I), without rounding the matmul to the operands' precision."""
    if not len(x):
        return
    if total.dtype == x.dtype:
        total.addmm_(dy.T, x)
    elif total.is_cuda:
        torch.addmm(total, dy.T, x, out_dtype=total.dtype, out=total)
    else:
        total.add_(dy.T @ x)


class Weights:
    def __init__(self, dtype: torch.dtype) -> None:
        self.dtype = dtype
        self.shadows: dict[Tensor, Tensor] = {}
        self.flat_shadow: Tensor | None = None  # in training, the buffer that they are views of
        self._deferred: dict[Tensor, list[tuple[Tensor, Tensor]]] = {}

    def operand(self, weight: Tensor) -> Tensor:
        return weight.detach() if weight.dtype == self.dtype else self.shadows[weight]

    def refresh_shadows(self) -> None:
        for weight, shadow in self.shadows.items():
            shadow.copy_(weight.detach())

    def right_side(self, matrix: Tensor) -> Any:
        """A matrix (I, O) in the form that `matmul` takes fastest, for one that is used many times."""
        return matrix

    def matmul(self, x: Tensor, right: Any, out: Tensor | None = None, add: bool = False) -> Tensor:
        """x (..., I) · right (I, O). Written or added to `out`, x must be a matrix."""
        if out is None:
            return x @ right
        return out.addmm_(x, right) if add else torch.mm(x, right, out=out)

    def add_matmul(self, total: Tensor, dy: Tensor, x: Tensor) -> None:
        add_matmul(total, dy, x)

    def add_gradient(self, weight: Tensor, dy: Tensor, x: Tensor) -> None:
        """The gradient of y = x·weightᵀ, for a weight (O, I) or a stack of them (D, O, I)."""
        total = gradient_of(weight).view(-1, *weight.shape[-2:])
        dy, x = dy.reshape(len(total), -1, dy.shape[-1]), x.reshape(len(total), -1, x.shape[-1])
        for direction in range(len(total)):
            self.add_matmul(total[direction], dy[direction], x[direction])

    def defer_gradient(self, weight: Tensor, dy: Tensor, x: Tensor) -> None:
        """As `add_gradient`, but all of a time loop's steps become one large matmul at the end."""
        self._deferred.setdefault(weight, []).append((dy, x))

    @contextmanager
    def finishing(self) -> Iterator[None]:
        """Completes every gradient after a backward pass. One that ran out of memory leaves nothing."""
        try:
            yield
            with torch.no_grad():
                while self._deferred:
                    weight, steps = self._deferred.popitem()
                    self.add_gradient(weight, *(torch.cat(side, -2) for side in zip(*steps, strict=True)))
        finally:
            self._deferred.clear()


class ShadowMatmul(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, weights: Weights, deferred: bool) -> Tensor:
        ctx.save_for_backward(x)
        ctx.weight, ctx.operand, ctx.matmul = weight, weights.operand(weight), weights.matmul
        ctx.add_gradient = weights.defer_gradient if deferred else weights.add_gradient
        return ctx.matmul(x, ctx.operand.mT)

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        dx = ctx.matmul(dy, ctx.operand) if ctx.needs_input_grad[0] else None
        ctx.add_gradient(ctx.weight, dy, *ctx.saved_tensors)
        return dx, None, None, None


class LookUp(torch.autograd.Function):
    """Rows of a table. Its gradient touches only those rows, instead of building a whole table."""

    @staticmethod
    def forward(ctx: Any, ids: Tensor, table: Tensor) -> Tensor:
        ctx.ids, ctx.table = ids, table
        return torch.nn.functional.embedding(ids, table)

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[None, ...]:
        gradient_of(ctx.table).index_add_(0, ctx.ids.flatten(), dy.flatten(0, -2))
        return None, None


class Inject(torch.autograd.Function):
    """A scalar whose backward pass hands x a gradient that is already known.

    `x.backward(gradient)` does the same, but imports sympy to check shapes, which delays the first update.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, gradient: Tensor) -> Tensor:
        ctx.gradient = gradient
        return x.new_empty(())

    @staticmethod
    def backward(ctx: Any, _: Tensor) -> tuple[Tensor, None]:
        return ctx.gradient, None
