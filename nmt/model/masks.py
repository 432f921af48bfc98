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
