"""The two time loops, each as one autograd node. Their loops add the weights' gradients directly."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from nmt.backends.time_loops import TimeLoop

NewLoop = Callable[[Tensor, Tensor | None], TimeLoop]  # from x and the initial output


class AttentionWeights(NamedTuple):
    query: Tensor  # (H, H)
    vector: Tensor | None  # (N, H / N), or None for dot-product attention
    heads: int


class AttentionLoop:
    """Runs attention beside a cell's loop: reads the cell's output, and writes the context next to it."""

    def __init__(
        self, attention: AttentionWeights, cell: TimeLoop, keys: Tensor, values: Tensor, lengths: Tensor
    ) -> None:
        self.attention, self.cell, self.lengths = attention, cell, lengths
        self.keys, self.values = keys.contiguous(), values.contiguous()
        self.operand = cell.weights.operand(attention.query)
        self.queries = keys.new_empty(cell.steps, cell.rows, cell.width)
        self.h = cell.output[0, :, : cell.width]

    def forward(self, step: int) -> None:
        raise NotImplementedError

    def begin_backward(self) -> None:
        self.dqueries, self.dh = torch.empty_like(self.queries), self.cell.doutput[0, :, : self.cell.width]

    def backward(self, step: int) -> None:
        """From the gradient of the step's context to `dqueries[step]`, and on into `dh`."""
        raise NotImplementedError

    def end_backward(self) -> tuple[Tensor, Tensor]:
        outputs = self.cell.outputs[1:, :, 0, : self.cell.width]
        self.cell.weights.add_gradient(self.attention.query, self.dqueries, outputs)
        return self.memory_gradients()

    def memory_gradients(self) -> tuple[Tensor, Tensor]:
        """Those of keys and values. Also adds that of the attention's vector."""
        raise NotImplementedError


class Scan(torch.autograd.Function):
    """x (T, B, I) -> (T, B, D·H). `weight` is there so that the node is kept even if x needs no gradient."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, initial: Tensor | None, weight: Tensor, new_loop: NewLoop) -> Tensor:
        ctx.loop = loop = new_loop(x, initial)
        for step in range(loop.steps):
            loop.forward(step)
        return loop.outputs[1:].flatten(2)

    @staticmethod
    def backward(ctx: Any, doutputs: Tensor) -> tuple[Tensor | None, ...]:
        loop, ctx.loop = ctx.loop, None
        loop.begin_backward(doutputs)
        for step in reversed(range(loop.steps)):
            loop.backward(step)
        return *loop.end_backward(), None, None


class AttentionScan(torch.autograd.Function):
    """x (T, B, H), keys and values (S, B, H) -> (T, B, 2H): each output beside its context."""

    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        initial: Tensor | None,
        keys: Tensor,
        values: Tensor,
        new_loop: NewLoop,
        new_attention: Callable[..., AttentionLoop],
    ) -> Tensor:
        cell = new_loop(x, initial)
        ctx.attention = attention = new_attention(cell, keys, values)
        for step in range(cell.steps):
            cell.forward(step)
            attention.forward(step)
        return cell.outputs[1:].flatten(2)

    @staticmethod
    def backward(ctx: Any, doutputs: Tensor) -> tuple[Tensor | None, ...]:
        attention, cell, ctx.attention = ctx.attention, ctx.attention.cell, None
        cell.begin_backward(doutputs)
        attention.begin_backward()
        for step in reversed(range(cell.steps)):
            attention.backward(step)
            cell.backward(step)
        return *cell.end_backward(), *attention.end_backward(), None, None
