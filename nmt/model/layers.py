"""Small building blocks, and how their weights start."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from nmt.config.schema import ModelConfig


def new_matrix(config: ModelConfig, *shape: int, fan_in: int | None = None) -> nn.Parameter:
    """A (..., outputs, inputs) weight. `fan_in` counts every input to the sum that it is part of."""
    fan_in = fan_in or shape[-1]
    if config.initial_weights == "glorot":
        bound = (6 / (fan_in + shape[-2])) ** 0.5
        return nn.Parameter(torch.empty(shape).uniform_(-bound, bound))
    return nn.Parameter(torch.empty(shape).normal_(std=fan_in**-0.5))


def new_table(pieces: int, width: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(pieces, width).normal_(std=width**-0.5))


class Layer(nn.Module):
    """A module with matrices. They stay in fp32, and multiply at the activations' precision."""

    def matmul(self, x: Tensor, weight: Tensor) -> Tensor:
        """x (..., I) with weight (O, I), or x (D, N, I) with weight (D, O, I)."""
        return x @ weight.to(x.dtype).mT


class Linear(Layer):
    """A projection without bias: a layer norm, which has one, stands before or after each."""

    def __init__(self, config: ModelConfig, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = new_matrix(config, outputs, inputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.matmul(x, self.weight)


class LayerNorm(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.ones(width))
        self.bias = nn.Parameter(torch.zeros(width))

    def forward(self, x: Tensor) -> Tensor:
        return F.layer_norm(x.to(self.gain.dtype), self.gain.shape, self.gain, self.bias).to(x.dtype)


class Dropout(nn.Module):
    def __init__(self, chance: float) -> None:
        super().__init__()
        self.chance = chance

    def forward(self, x: Tensor) -> Tensor:
        return F.dropout(x, self.chance) if self.training and self.chance else x
