"""Attention's loop for a CPU. Inside, tensors are (N·B, positions, d) in fp32, for batched matmuls.

v·tanh x is 2v·σ(2x) less a constant that the softmax ignores, and the sigmoid is much the faster.
"""

import torch
from torch import Tensor

from nmt.backends.time_loops import AttentionLoop, TimeLoop
from nmt.backends.weights import gradient_of
from nmt.model.attention import Attention


class CpuAttentionLoop(AttentionLoop):
    def __init__(
        self, attention: Attention, cell: TimeLoop, keys: Tensor, values: Tensor, lengths: Tensor
    ) -> None:
        super().__init__(attention, cell, keys, values, lengths)
        self.heads, self.head_width = attention.heads, cell.width // attention.heads
        self.scale = self.head_width**-0.5 if attention.vector is None else 2.0
        self.head_keys, self.head_values = self.split(keys) * self.scale, self.split(values)
        real = torch.arange(len(keys)) < lengths[:, None]
        self.barrier = torch.where(real, 0.0, -torch.inf).repeat(self.heads, 1)[:, None]
        self.energies = torch.empty_like(self.head_keys)  # recomputed on the way back, to stay in cache
        self.history: list[tuple[Tensor, Tensor]] = []

    def split(self, x: Tensor) -> Tensor:
        """(positions, B, H) -> (N·B, positions, d)."""
        return x.unflatten(2, (self.heads, -1)).permute(2, 1, 0, 3).flatten(0, 1).contiguous().float()

    def join(self, x: Tensor) -> Tensor:
        """(N·B, positions, d) -> (positions, B, H)."""
        return x.unflatten(0, (self.heads, -1)).permute(2, 1, 0, 3).flatten(2)

    def energise(self, query: Tensor) -> Tensor:
        """σ(2·(keys + query)), as (N, B·S, d)."""
        torch.add(self.head_keys, query, alpha=2, out=self.energies).sigmoid_()
        return self.energies.view(self.heads, -1, self.head_width)

    def forward(self, step: int) -> None:
        vector, cell = self.attention.vector, self.cell
        query = self.split((self.h @ self.operand.T)[None])
        if vector is None:
            scores = query @ self.head_keys.mT
        else:
            scores = (2 * vector[:, None] @ self.energise(query).mT).view_as(self.barrier)
        weights = scores.add_(self.barrier).softmax(-1)
        cell.output[..., cell.width :] = context = self.join(weights @ self.head_values)
        cell.outputs[step + 1, :, 0, cell.width :] = context[0]
        self.history.append((query, weights))

    def begin_backward(self) -> None:
        super().begin_backward()
        self.dkeys = torch.zeros_like(self.head_keys)
        self.dcontexts = self.dkeys.new_empty(len(self.dkeys), self.cell.steps, self.head_width)
        self.dscores = self.dkeys.new_empty(len(self.dkeys), self.cell.steps, len(self.keys))

    def backward(self, step: int) -> None:
        vector, cell, now = self.attention.vector, self.cell, slice(step, step + 1)
        query, weights = self.history[step]
        dcontext = self.split(cell.doutputs[now, :, 0, cell.width :] + cell.doutput[..., cell.width :])
        dscores = torch.ops.aten._softmax_backward_data(
            dcontext @ self.head_values.mT, weights, -1, weights.dtype
        )
        self.dcontexts[:, now], self.dscores[:, now] = dcontext, dscores
        if vector is None:
            dquery = self.join(dscores @ self.head_keys)
        else:
            gradient_of(vector)[:, None].baddbmm_(
                dscores.view(self.heads, 1, -1), self.energise(query), alpha=2
            )
            slopes = self.energies.addcmul_(self.energies, self.energies, value=-1)
            self.dkeys.addcmul_(dscores.mT, slopes)
            dquery = self.join(dscores @ slopes) * (4 * vector.flatten())
        self.dqueries[now] = dquery
        self.dh.addmm_(self.dqueries[step], self.operand)

    def memory_gradients(self) -> tuple[Tensor, Tensor]:
        queries, weights = (torch.cat(steps, 1) for steps in zip(*self.history, strict=True))
        if self.attention.vector is None:
            dkeys = self.join(self.dscores.mT @ queries) * self.scale
        else:
            dkeys = self.join(self.dkeys) * (4 * self.attention.vector.flatten())
        return dkeys.to(self.keys.dtype), self.join(weights.mT @ self.dcontexts).to(self.values.dtype)
