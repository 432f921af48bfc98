"""The LSTM (Hochreiter and Schmidhuber 1997), with one layer norm over all four gates."""

import torch
from torch import Tensor

from nmt.config.schema import ModelConfig
from nmt.model.cells.base import Cell, RecurrentState


class LstmCell(Cell):
    gates = 4  # input, forget, output, write

    def add_weights(self, config: ModelConfig) -> None:
        self.recurrent_weight = self.new_recurrent_weight(config, 4)
        self.gate_norm = self.new_norm(4)
        self.carry_norm = self.new_norm(1) if self.normalised else None  # the cell state's; a stored name
        with torch.no_grad():
            self.gate_norm.bias[:, self.width : 2 * self.width] = 1  # the forget gate starts open

    def start(self, rows: int, dtype: torch.dtype, initial: Tensor | None = None) -> RecurrentState:
        output = super().start(rows, dtype, initial).output
        return RecurrentState(output, torch.zeros_like(output, dtype=self.input_weight.dtype))

    def step(self, z: Tensor, state: RecurrentState, context: Tensor | None = None) -> RecurrentState:
        assert state.cell_state is not None
        i, f, o, u = self.gate_norm(z + self.recur(state.output, context, self.recurrent_weight)).chunk(4, -1)
        c = f.sigmoid() * state.cell_state + i.sigmoid() * u.tanh()
        h = o.sigmoid() * (self.carry_norm(c) if self.carry_norm else c).tanh()
        return RecurrentState(h.to(z.dtype), c)
