"""Attention's loop for a CPU. A step is the query's matmul and one kernel."""

import torch
from torch import Tensor

from nmt.backends.cpu.kernels import Arguments, check_range, is_bf16, parts_for
from nmt.backends.cpu.weights import NativeWeights
from nmt.backends.time_loops import AttentionLoop, TimeLoop
from nmt.backends.weights import gradient_of
from nmt.model.attention import Attention


class CpuAttentionLoop(AttentionLoop):
    def __init__(
        self, attention: Attention, cell: TimeLoop, keys: Tensor, values: Tensor, lengths: Tensor
    ) -> None:
        """The kernels take keys and values as (B, S, H), so that a row's lie together."""
        super().__init__(attention, cell, keys.transpose(0, 1), values.transpose(0, 1), lengths)
        assert isinstance(cell.weights, NativeWeights)
        positions, heads, head_width = len(keys), attention.heads, cell.width // attention.heads
        check_range("lengths", lengths, 1, positions)
        self.threads, self.right_side = parts_for(keys.numel()), cell.weights.right_side(self.operand.T)
        given = self.keys if attention.vector is None else (2 * self.keys).clamp(max=88).exp()
        self.arguments = Arguments(
            cell.weights.library, "Attention", parts=self.threads, bf16=is_bf16(keys), steps=cell.steps,
            rows=cell.rows, positions=positions, heads=heads, head_width=head_width,
            lengths=lengths, vector=attention.vector, keys=given, values=self.values,
            queries=self.queries, weights=torch.empty(cell.steps, cell.rows, heads, positions),
            output=cell.output, outputs=cell.outputs,
            scratch=torch.empty(self.threads, head_width + positions),
        )  # fmt: skip

    def forward(self, step: int) -> None:
        self.cell.weights.matmul(self.h, self.right_side, self.queries[step])
        self.arguments.set(step=step)
        self.arguments.run("attention_forward")

    def begin_backward(self) -> None:
        super().begin_backward()
        self.right_side, heads = self.cell.weights.right_side(self.operand), self.attention.heads
        self.dkeys, self.dvalues = torch.zeros(self.keys.shape), torch.zeros(self.values.shape)
        self.dvector = torch.zeros(self.threads, heads, self.cell.width // heads)
        self.arguments.set(
            doutputs=self.cell.doutputs, doutput=self.cell.doutput, dqueries=self.dqueries, dkeys=self.dkeys,
            dvalues=self.dvalues, dvector=self.dvector,
        )  # fmt: skip

    def backward(self, step: int) -> None:
        self.arguments.set(step=step)
        self.arguments.run("attention_backward")
        self.cell.weights.matmul(self.dqueries[step], self.right_side, self.dh, add=True)

    def memory_gradients(self) -> tuple[Tensor, Tensor]:
        if self.attention.vector is not None:
            gradient_of(self.attention.vector).add_(self.dvector.sum(0))
        dtype = self.keys.dtype
        return self.dkeys.transpose(0, 1).to(dtype), self.dvalues.transpose(0, 1).to(dtype)
