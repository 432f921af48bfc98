"""The two time loops, each as one autograd node, which adds its weights' gradients directly."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor

from nmt.backends.weights import Weights, gradient_of
from nmt.model.attention import Attention
from nmt.model.cells import Cell, GruCell, LstmCell


class Affine(NamedTuple):
    gain: Tensor | None  # None where the norm is off
    bias: Tensor


class CellWeights(NamedTuple):
    input: Tensor  # (D, G·H, I)
    recurrent: tuple[Tensor, ...]  # (D, some gates·H, R), in the gates' order
    norms: tuple[Affine, ...]


def cell_weights(cell: Cell) -> CellWeights:
    if isinstance(cell, GruCell):
        recurrent, norms = [cell.gate_weight, cell.candidate_weight], [cell.gate_norm, cell.candidate_norm]
    else:
        assert isinstance(cell, LstmCell)
        recurrent, norms = [cell.recurrent_weight], [cell.gate_norm, *filter(None, [cell.carry_norm])]
    return CellWeights(cell.input_weight, tuple(recurrent), tuple(Affine(n.gain, n.bias) for n in norms))


class TimeLoop:
    """Runs one cell through time, forward and back, and records what its gradients need.

    Records are in the sentence's order, (T, B, D, ·). Scratches hold one step, (D, B, ·).

    R is the size of what is fed back: H, or 2H where a context is concatenated to the output.
    """

    normed_gates: ClassVar[int]  # how many gates the first norm covers
    parts: ClassVar[int] = 1  # `doutput` is (D·parts, B, R): a direction's gradient is the sum of its parts

    def __init__(
        self, cell: CellWeights, weights: Weights, x: Tensor, lengths: Tensor | None, initial: Tensor | None
    ) -> None:
        self.cell, self.weights, self.x, self.lengths = cell, weights, x.contiguous(), lengths
        self.steps, self.rows, _ = x.shape
        self.directions, _, self.feedback = cell.recurrent[0].shape
        self.width = cell.norms[0].bias.shape[1] // self.normed_gates
        self.started = initial is not None
        self.operands = [weights.operand(weight) for weight in cell.recurrent]
        z = weights.matmul(self.x, weights.operand(cell.input).flatten(0, 1).T)
        self.z = z.unflatten(-1, (self.directions, -1))
        # Row t + 1 is the state after position t, and row 0 the initial one.
        self.outputs = self.record(self.feedback, extra=1)
        self.output = self.scratch(self.feedback)
        if initial is not None:
            self.output.zero_()[0, :, : self.width] = initial
            self.outputs[0, :, 0] = self.output[0]

    def record(self, size: int, extra: int = 0, dtype: torch.dtype | None = None) -> Tensor:
        return self.x.new_empty(self.steps + extra, self.rows, self.directions, size, dtype=dtype)

    def scratch(self, size: int, dtype: torch.dtype | None = None) -> Tensor:
        return self.x.new_empty(self.directions, self.rows, size, dtype=dtype)

    def has_past(self, step: int) -> int:
        return int(step > 0 or self.started)

    def forward(self, step: int) -> None:
        """Reads `output`; writes it anew, and into `outputs`. A context is the caller's to write."""
        raise NotImplementedError

    def begin_backward(self, doutputs: Tensor) -> None:
        self.doutputs = doutputs.contiguous().unflatten(-1, (self.directions, -1))
        self.dz = torch.empty_like(self.z)
        self.doutput = self.x.new_zeros(self.directions * self.parts, self.rows, self.feedback)
        self.dcell_state = self.scratch(self.width, torch.float32)

    def backward(self, step: int) -> None:
        """Reads `doutputs` and `doutput`, this step's gradient; leaves the step before's in `doutput`."""
        raise NotImplementedError

    def initial_gradient(self) -> Tensor:
        return self.doutput[..., : self.width].sum(0)

    def add_cell_gradients(self) -> None:
        """Those of the recurrent weights and the norms."""
        raise NotImplementedError

    def end_backward(self) -> tuple[Tensor, Tensor | None]:
        """Adds to all of the cell's gradients. Returns those of x and of the initial output."""
        dz, weights = self.dz.flatten(2), self.weights
        dx = weights.matmul(dz, weights.operand(self.cell.input).flatten(0, 1))
        weights.add_matmul(gradient_of(self.cell.input).flatten(0, 1), dz.flatten(0, 1), self.x.flatten(0, 1))
        self.add_cell_gradients()
        return dx, self.initial_gradient() if self.started else None

    def add_feedback_gradient(self, weight: Tensor, dz: Tensor) -> None:
        """For a weight that multiplied the previous step's output to give dz's part of z."""
        total, first, add_matmul = gradient_of(weight), 0 if self.started else 1, self.weights.add_matmul
        add_matmul(total[0], dz[first:, :, 0].flatten(0, 1), self.outputs[first:-1, :, 0].flatten(0, 1))
        if self.directions == 2:
            add_matmul(total[1], dz[:-1, :, 1].flatten(0, 1), self.outputs[2:, :, 1].flatten(0, 1))


NewLoop = Callable[[Tensor, Tensor | None], TimeLoop]  # from x and the initial output


class AttentionLoop:
    """Takes turns with a cell's loop: reads the cell's output, and concatenates the context to it."""

    def __init__(
        self, attention: Attention, cell: TimeLoop, keys: Tensor, values: Tensor, lengths: Tensor
    ) -> None:
        self.attention, self.cell, self.lengths = attention, cell, lengths
        self.keys, self.values = keys.contiguous(), values.contiguous()
        self.operand = cell.weights.operand(attention.query_weight)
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
        self.cell.weights.add_gradient(self.attention.query_weight, self.dqueries, outputs)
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
    """x (T, B, H), keys and values (S, B, H) -> (T, B, 2H): each output concatenated with its context."""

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
