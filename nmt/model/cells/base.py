"""What all cells share. A cell holds one set of weights for each direction, and steps them together."""

from typing import ClassVar, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from nmt.config.schema import ModelConfig
from nmt.model.layers import new_matrix
from nmt.model.ops import Part


class RecurrentState(NamedTuple):
    output: Tensor  # h, (D, B, H)
    cell_state: Tensor | None  # what else the cell keeps, at full precision, (D, B, H)

    def select(self, rows: Tensor) -> "RecurrentState":
        cell_state = None if self.cell_state is None else self.cell_state.index_select(1, rows)
        return RecurrentState(self.output.index_select(1, rows), cell_state)


class CellNorm(nn.Module):
    """Layer norm (Ba et al. 2016) for each direction. Switched off, only its bias is left."""

    def __init__(self, directions: int, size: int, enabled: bool) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.ones(directions, size)) if enabled else None
        self.bias = nn.Parameter(torch.zeros(directions, size))

    def forward(self, z: Tensor) -> Tensor:
        """(D, B, size) -> the same, at the weights' precision."""
        z, size = z.to(self.bias.dtype), z.shape[-1:]
        if self.gain is None:
            return z + self.bias.unsqueeze(1)
        if len(z) == 1:
            return F.layer_norm(z, size, self.gain.view(size), self.bias.view(size))
        return torch.addcmul(self.bias.unsqueeze(1), F.layer_norm(z, size), self.gain.unsqueeze(1))


class Cell(Part):
    gates: ClassVar[int]

    def __init__(
        self, config: ModelConfig, inputs: int, *, norm: bool, directions: int = 1, context: int = 0
    ) -> None:
        """`context` is the size of an input that arrives step by step, and so is read beside h."""
        super().__init__()
        self.width, self.directions, self.normalised = config.width, directions, norm
        self.recurrent = config.width + context
        self.fan_in = inputs + self.recurrent
        self.input_weight = new_matrix(
            config, directions, self.gates * self.width, inputs, fan_in=self.fan_in
        )
        self.add_weights(config)

    def add_weights(self, config: ModelConfig) -> None:
        raise NotImplementedError

    def step(self, z: Tensor, state: RecurrentState, context: Tensor | None = None) -> RecurrentState:
        """One step. z (D, B, G·H) is the input's matmul, from `project`; context is (D, B, H)."""
        raise NotImplementedError

    def start(self, rows: int, dtype: torch.dtype, initial: Tensor | None = None) -> RecurrentState:
        """The state before the first step, with output `initial` (B, H) or zero."""
        if initial is not None:
            return RecurrentState(initial[None], None)
        return RecurrentState(
            self.input_weight.new_zeros(self.directions, rows, self.width, dtype=dtype), None
        )

    def project(self, x: Tensor) -> Tensor:
        """(D, ..., I) -> (D, ..., G·H). It needs no state, so it is done for all steps at once."""
        return self.ops.linear(x.flatten(1, -2), self.input_weight).unflatten(1, x.shape[1:-1])

    def recur(self, h: Tensor, context: Tensor | None, weight: Tensor) -> Tensor:
        """[h, context]·W."""
        return self.ops.step_linear(h if context is None else torch.cat([h, context], -1), weight)

    def new_recurrent_weight(self, config: ModelConfig, gates: int) -> nn.Parameter:
        return new_matrix(config, self.directions, gates * self.width, self.recurrent, fan_in=self.fan_in)

    def new_norm(self, gates: int) -> CellNorm:
        return CellNorm(self.directions, gates * self.width, self.normalised)

    def forward(self, x: Tensor, lengths: Tensor | None = None, initial: Tensor | None = None) -> Tensor:
        """The whole time loop: (T, B, I) -> (T, B, D·H)."""
        return self.ops.scan(self, x, lengths, initial)
