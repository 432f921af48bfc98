"""The GRU of Cho et al. 2014: the reset comes before the product, unlike in `torch.nn.GRU`."""

import torch
from torch import Tensor

from nmt.config import ModelConfig
from nmt.model.cells.base import Cell, CellState


class GruCell(Cell):
    gates = 3  # reset, update, candidate

    def add_weights(self, config: ModelConfig) -> None:
        self.gate_weight = self.new_recurrent_weight(config, 2)
        self.candidate_weight = self.new_recurrent_weight(config, 1)
        self.gate_norm = self.new_norm(2)
        self.candidate_norm = self.new_norm(1)

    def start(self, rows: int, dtype: torch.dtype, initial: Tensor | None = None) -> CellState:
        output = super().start(rows, dtype, initial).output
        return CellState(output, output.to(self.input_weight.dtype))

    def step(self, z: Tensor, state: CellState, context: Tensor | None = None) -> CellState:
        assert state.carry is not None
        h = state.carry
        z_gates, z_candidate = z.split([2 * self.width, self.width], -1)
        r, u = (
            self.gate_norm(z_gates + self.recur(state.output, context, self.gate_weight))
            .sigmoid()
            .chunk(2, -1)
        )
        reset = (r * h).to(z.dtype)
        c = self.candidate_norm(z_candidate + self.recur(reset, context, self.candidate_weight)).tanh()
        h = u * h + (1 - u) * c
        return CellState(h.to(z.dtype), h)
