"""Sinusoidal positions (Vaswani et al. 2017), computed for any length and never stored."""

import math

import torch
from torch import Tensor


def sinusoids(positions: Tensor, width: int) -> Tensor:
    """(T,) -> (T, H): sines, then cosines, at frequencies that fall from 1 to 1/10,000."""
    half = width // 2
    column = torch.arange(half, device=positions.device, dtype=positions.dtype)
    angles = positions[:, None] * torch.exp(column * (-math.log(10_000) / (half - 1)))
    return torch.cat([angles.sin(), angles.cos()], -1)
