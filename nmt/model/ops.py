"""The arithmetic that the network is made of, in plain PyTorch.

This is the reference. `backends.accelerate` swaps in a subclass that computes the same things faster,
on the same weights.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from nmt.model import loops
from nmt.model.loss import Objective, summed_loss
from nmt.model.positions import sinusoids

if TYPE_CHECKING:
    from nmt.model.attention import Attention, Memory
    from nmt.model.cells.base import Cell


class Ops:
    def __init__(self, dtype: torch.dtype | None = None) -> None:
        self.dtype = dtype  # of matrix operands and activations; None means the weights' own

    def operand(self, weight: Tensor) -> Tensor:
        return weight.to(self.dtype or weight.dtype)

    def weights_changed(self) -> None:
        """Called after weights are overwritten, for backends that keep copies."""

    def linear(self, x: Tensor, weight: Tensor) -> Tensor:
        """x (..., I) with weight (O, I), or x (D, N, I) with weight (D, O, I)."""
        return x @ self.operand(weight).mT

    def step_linear(self, x: Tensor, weight: Tensor) -> Tensor:
        """`linear`, for a weight that is used again at every step of a time loop."""
        return self.linear(x, weight)

    def dropout(self, x: Tensor, chance: float) -> Tensor:
        return F.dropout(x, chance)

    def norm(self, x: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
        return F.layer_norm(x.to(gain.dtype), gain.shape, gain, bias).to(x.dtype)

    def embed(
        self, ids: Tensor, table: Tensor, position_scale: Tensor, start: int, keep: Tensor | None
    ) -> Tensor:
        """ids (T, B) at positions from `start` -> (T, B, H). Pieces are blanked where `keep` is False."""
        width = table.shape[1]
        x = self.look_up(ids, table) * width**0.5
        if keep is not None:
            x = x * keep[..., None]
        positions = torch.arange(start, start + len(ids), device=ids.device, dtype=table.dtype)
        return (x + position_scale * sinusoids(positions, width)[:, None]).to(self.dtype or table.dtype)

    def look_up(self, ids: Tensor, table: Tensor) -> Tensor:
        return F.embedding(ids, table)

    def scan(
        self, cell: Cell, x: Tensor, lengths: Tensor | None = None, initial: Tensor | None = None
    ) -> Tensor:
        return loops.scan(cell, x, lengths, initial)

    def attention_scan(
        self, cell: Cell, attention: Attention, x: Tensor, memory: Memory, initial: Tensor | None
    ) -> Tensor:
        return loops.attention_scan(cell, attention, x, memory, initial)

    def backpropagate(self, states: Tensor, table: Tensor, gold: Tensor, objective: Objective) -> Tensor:
        """Scores states (N, H) against gold (N,), adds to every weight's gradient, and returns the loss."""
        loss = summed_loss(self.linear(states, table).to(table.dtype), gold, objective)
        loss.backward()
        return loss.detach()


class Part(nn.Module):
    """A module that does its arithmetic through `ops`."""

    ops = Ops()
