"""The GRU of Cho et al. 2014: the reset comes before the matmul, unlike in `torch.nn.GRU`."""

import torch
from torch import Tensor

from nmt.config.schema import ModelConfig
from nmt.model.cells.base import Cell, RecurrentState


class GruCell(Cell):
    gates = 3  # reset, update, candidate

    def add_weights(self, config: ModelConfig) -> None:
        self.gate_weight = self.new_recurrent_weight(config, 2)
        self.candidate_weight = self.new_recurrent_weight(config, 1)
        self.gate_norm = self.new_norm(2)
        self.candidate_norm = self.new_norm(1)

    def start(self, rows: int, dtype: torch.dtype, initial: Tensor | None = None) -> RecurrentState:
        output = super().start(rows, dtype, initial).output
        return RecurrentState(output, output.to(self.input_weight.dtype))

    def step(self, z: Tensor, state: RecurrentState, context: Tensor | None = None) -> RecurrentState:
        assert state.cell_state is not None
        h = state.cell_state
        z_gates, z_candidate = z.split([2 * self.width, self.width], -1)
        gates = self.gate_norm(z_gates + self.recur(state.output, context, self.gate_weight))
        r, u = gates.sigmoid().chunk(2, -1)
        reset = (r * h).to(z.dtype)
        c = self.candidate_norm(z_candidate + self.recur(reset, context, self.candidate_weight)).tanh()
        h = u * h + (1 - u) * c
        return RecurrentState(h.to(z.dtype), h)
