"""The tanh RNN (Elman 1990)."""

from torch import Tensor

from nmt.config import ModelConfig
from nmt.model.cells.base import Cell, CellState


class RnnCell(Cell):
    gates = 1

    def add_weights(self, config: ModelConfig) -> None:
        self.recurrent_weight = self.new_recurrent_weight(config, 1)
        self.gate_norm = self.new_norm(1)

    def step(self, z: Tensor, state: CellState, context: Tensor | None = None) -> CellState:
        h = self.gate_norm(z + self.recur(state.output, context, self.recurrent_weight)).tanh()
        return CellState(h.to(z.dtype), None)
