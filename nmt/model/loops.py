"""The two time loops, a step at a time. The fused loops in `nmt.kernels` are tested against these."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from torch import Tensor

from nmt.model.masks import reverse_rows

if TYPE_CHECKING:
    from nmt.model.attention import Attention, Memory
    from nmt.model.cells.base import Cell


def scan(cell: Cell, x: Tensor, lengths: Tensor | None, initial: Tensor | None) -> Tensor:
    """Runs `cell` over x (T, B, I) from initial (B, H) or zero. Returns (T, B, D·H).

    A second direction needs lengths (B,). What stands at padded positions is unspecified.
    """
    state, outputs = cell.start(x.shape[1], x.dtype, initial), []
    for z in cell.project(by_direction(x, lengths, cell.directions)).unbind(1):
        state = cell.step(z, state)
        outputs.append(state.output)
    return side_by_side(torch.stack(outputs, 1), lengths)


def by_direction(x: Tensor, lengths: Tensor | None, directions: int) -> Tensor:
    """(T, B, I) -> (D, T, B, I), each direction in the order in which it reads."""
    if directions == 1:
        return x[None]
    assert lengths is not None
    return torch.stack([x, reverse_rows(x, lengths)])


def side_by_side(outputs: Tensor, lengths: Tensor | None) -> Tensor:
    """(D, T, B, H) in reading order -> (T, B, D·H) in the sentence's order."""
    if len(outputs) == 1:
        return outputs.squeeze(0)
    assert lengths is not None
    ahead, behind = outputs.unbind()
    return torch.cat([ahead, reverse_rows(behind, lengths)], -1)


def attention_scan(
    cell: Cell, attention: Attention, x: Tensor, memory: Memory, initial: Tensor | None
) -> Tensor:
    """Runs `cell` over x (T, B, H), feeding it the context that its last output found.

    Returns (T, B, 2H): each output beside its context.
    """
    rows = x.shape[1]
    state, attended = cell.start(rows, x.dtype, initial), attention.start(memory, rows)
    outputs, contexts = [], []
    for z in cell.project(x[None]).unbind(1):
        state = cell.step(z, state, attended.context[None])
        attended, _ = attention(state.output.squeeze(0), memory, attended.coverage)
        outputs.append(state.output)
        contexts.append(attended.context)
    return torch.cat([torch.cat(outputs), torch.stack(contexts)], -1)
