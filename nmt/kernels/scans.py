"""The two time loops, each as one autograd node. Their tapes add the weights' gradients directly."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from nmt.kernels.tape import Tape

NewTape = Callable[[Tensor, Tensor | None], Tape]  # from x and the initial output


class AttentionWeights(NamedTuple):
    query: Tensor  # (H, H)
    vector: Tensor | None  # (N, H / N), or None for dot-product attention
    heads: int


class AttentionTape:
    """Runs attention beside a cell's tape: reads the cell's output, and writes the context next to it."""

    def __init__(
        self, attention: AttentionWeights, cell: Tape, keys: Tensor, values: Tensor, lengths: Tensor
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
    def forward(ctx: Any, x: Tensor, initial: Tensor | None, weight: Tensor, new_tape: NewTape) -> Tensor:
        ctx.tape = tape = new_tape(x, initial)
        for step in range(tape.steps):
            tape.forward(step)
        return tape.outputs[1:].flatten(2)

    @staticmethod
    def backward(ctx: Any, doutputs: Tensor) -> tuple[Tensor | None, ...]:
        tape, ctx.tape = ctx.tape, None
        tape.begin_backward(doutputs)
        for step in reversed(range(tape.steps)):
            tape.backward(step)
        return *tape.end_backward(), None, None


class AttentionScan(torch.autograd.Function):
    """x (T, B, H), keys and values (S, B, H) -> (T, B, 2H): each output beside its context."""

    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        initial: Tensor | None,
        keys: Tensor,
        values: Tensor,
        new_tape: NewTape,
        new_attention: Callable[..., AttentionTape],
    ) -> Tensor:
        cell = new_tape(x, initial)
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
