"""The tanh RNN (Elman 1990)."""

from torch import Tensor

from nmt.config.schema import ModelConfig
from nmt.model.cells.base import Cell, RecurrentState


class RnnCell(Cell):
    gates = 1

    def add_weights(self, config: ModelConfig) -> None:
        self.recurrent_weight = self.new_recurrent_weight(config, 1)
        self.gate_norm = self.new_norm(1)

    def step(self, z: Tensor, state: RecurrentState, context: Tensor | None = None) -> RecurrentState:
        h = self.gate_norm(z + self.recur(state.output, context, self.recurrent_weight)).tanh()
        return RecurrentState(h.to(z.dtype), None)
