"""Small building blocks, and how their weights start."""

import torch
from torch import Tensor, nn

from nmt.config.schema import ModelConfig
from nmt.model.ops import Part


def new_matrix(config: ModelConfig, *shape: int, fan_in: int | None = None) -> nn.Parameter:
    """A (..., outputs, inputs) weight. `fan_in` counts every input to the sum that it is part of."""
    fan_in = fan_in or shape[-1]
    if config.initial_weights == "glorot":
        bound = (6 / (fan_in + shape[-2])) ** 0.5
        return nn.Parameter(torch.empty(shape).uniform_(-bound, bound))
    return nn.Parameter(torch.empty(shape).normal_(std=fan_in**-0.5))


class Linear(Part):
    """A projection without bias: a layer norm, which has one, stands before or after each."""

    def __init__(self, config: ModelConfig, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = new_matrix(config, outputs, inputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.ops.linear(x, self.weight)


class LayerNorm(Part):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.ones(width))
        self.bias = nn.Parameter(torch.zeros(width))

    def forward(self, x: Tensor) -> Tensor:
        return self.ops.norm(x, self.gain, self.bias)


class Dropout(Part):
    def __init__(self, chance: float) -> None:
        super().__init__()
        self.chance = chance

    def forward(self, x: Tensor) -> Tensor:
        return self.ops.dropout(x, self.chance) if self.training and self.chance else x
