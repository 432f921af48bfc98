"""What all cells share. A cell holds one set of weights for each direction, and steps them together."""

from typing import ClassVar, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from nmt.config.schema import ModelConfig
from nmt.model.layers import Layer, new_matrix
from nmt.model.masks import by_direction, concatenate_directions


class RecurrentState(NamedTuple):
    output: Tensor  # h, (D, B, H)
    cell_state: Tensor | None  # the LSTM's c, or the GRU's h before rounding; fp32, (D, B, H)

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
        z, size = z.to(self.bias.dtype), self.bias.shape[-1:]
        if self.gain is None:
            return z + self.bias.unsqueeze(1)
        if len(z) == 1:
            return F.layer_norm(z, size, self.gain.view(size), self.bias.view(size))
        return torch.addcmul(self.bias.unsqueeze(1), F.layer_norm(z, size), self.gain.unsqueeze(1))


class Cell(Layer):
    gates: ClassVar[int]

    def __init__(
        self, config: ModelConfig, inputs: int, *, norm: bool, directions: int = 1, context: int = 0
    ) -> None:
        """`context` is the size of an input that arrives step by step, and is concatenated to h."""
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
        return self.matmul(x.flatten(1, -2), self.input_weight).unflatten(1, x.shape[1:-1])

    def recur(self, h: Tensor, context: Tensor | None, weight: Tensor) -> Tensor:
        """[h, context]·W."""
        return self.matmul(h if context is None else torch.cat([h, context], -1), weight)

    def new_recurrent_weight(self, config: ModelConfig, gates: int) -> nn.Parameter:
        return new_matrix(config, self.directions, gates * self.width, self.recurrent, fan_in=self.fan_in)

    def new_norm(self, gates: int) -> CellNorm:
        return CellNorm(self.directions, gates * self.width, self.normalised)

    def scan(
        self, x: Tensor, state: RecurrentState, lengths: Tensor | None = None
    ) -> tuple[Tensor, RecurrentState]:
        """The time loop: x (T, B, I) -> outputs (T, B, D·H), and the last state.

        A second direction needs lengths (B,). What stands at padded positions is unspecified.
        """
        outputs = []
        for z in self.project(by_direction(x, lengths, self.directions)).unbind(1):
            state = self.step(z, state)
            outputs.append(state.output)
        return concatenate_directions(torch.stack(outputs, 1), lengths), state

    def forward(self, x: Tensor, lengths: Tensor | None = None, initial: Tensor | None = None) -> Tensor:
        """Whole sentences: (T, B, I) -> (T, B, D·H)."""
        return self.scan(x, self.start(x.shape[1], x.dtype, initial), lengths)[0]
