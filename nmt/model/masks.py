"""Masks and orders that follow from sentence lengths. All are built on the device."""

import torch
from torch import Tensor

from nmt.text.special import PAD


def lengths_of(ids: Tensor) -> Tensor:
    """(S, B) -> (B,). An empty row counts as one position, so that no softmax is wholly masked."""
    return (ids != PAD).sum(0).clamp(min=1)


def padding_mask(lengths: Tensor, size: int) -> Tensor:
    """(B,) -> (S, B), True at real positions. Attention from the target reads through it."""
    return torch.arange(size, device=lengths.device)[:, None] < lengths


def self_attention_mask(lengths: Tensor, size: int) -> Tensor:
    """(B,) -> (B, 1, 1, S), source to source: every head and query sees the real keys."""
    return (torch.arange(size, device=lengths.device) < lengths[:, None])[:, None, None]


def reverse_rows(x: Tensor, lengths: Tensor) -> Tensor:
    """Reverses each row of (S, B, H) within its own length, so that padding stays last."""
    size, rows, _ = x.shape
    time = torch.arange(size, device=x.device)[:, None]
    origin = torch.where(time < lengths, lengths - 1 - time, time) * rows + torch.arange(
        rows, device=x.device
    )
    return x.flatten(0, 1).index_select(0, origin.flatten()).view_as(x)


def by_direction(x: Tensor, lengths: Tensor | None, directions: int) -> Tensor:
    """(T, B, I) -> (D, T, B, I), each direction in the order in which it reads."""
    if directions == 1:
        return x[None]
    assert lengths is not None
    return torch.stack([x, reverse_rows(x, lengths)])


def concatenate_directions(outputs: Tensor, lengths: Tensor | None) -> Tensor:
    """(D, T, B, H) in reading order -> (T, B, D·H) in the sentence's order."""
    if len(outputs) == 1:
        return outputs.squeeze(0)
    assert lengths is not None
    ahead, behind = outputs.unbind()
    return torch.cat([ahead, reverse_rows(behind, lengths)], -1)
