"""The decoder. Only its first layer is in the attention loop, so the others' inputs are known ahead."""

from typing import NamedTuple, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from nmt.config.schema import ModelConfig
from nmt.model.attention import Attended, Attention, Memory
from nmt.model.cells import CELLS
from nmt.model.cells.base import Cell, RecurrentState
from nmt.model.layers import Dropout, LayerNorm, Linear
from nmt.model.ops import Part


class DecoderState(NamedTuple):
    cells: tuple[RecurrentState, ...]
    attended: Attended

    def select(self, rows: Tensor) -> "DecoderState":
        return DecoderState(tuple(cell.select(rows) for cell in self.cells), self.attended.select(rows))


class Decoder(Part):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        cell, width, norm = CELLS[config.decoder_cell], config.width, config.decoder_norm
        first = cell(config, width, norm=norm, context=width)
        upper = [cell(config, 2 * width, norm=norm) for _ in range(config.decoder_layers - 1)]
        self.layers = nn.ModuleList([first, *upper])
        self.attention = Attention(config)
        self.dropout = Dropout(config.dropout)
        self.output = Linear(config, 2 * width, width)
        self.norm = LayerNorm(width)

    @property
    def cells(self) -> list[Cell]:
        return cast(list[Cell], list(self.layers))

    def forward(self, embedded: Tensor, memory: Memory) -> Tensor:
        """Teacher forcing: the previous words (T, B, H) -> output states (T, B, H)."""
        first, *upper = self.cells
        start, *upper_starts = self._initial_outputs(memory, beam=1)
        x = self.ops.attention_scan(first, self.attention, embedded, memory, start)
        for cell, initial in zip(upper, upper_starts, strict=True):
            x = add_to_state(x, cell(self.dropout(x), None, initial))
        return self.norm(self.output(self.dropout(x)))

    def start(self, memory: Memory, beam: int) -> DecoderState:
        rows, initials = len(memory.lengths) * beam, self._initial_outputs(memory, beam)
        cells = (
            cell.start(rows, memory.values.dtype, h) for cell, h in zip(self.cells, initials, strict=True)
        )
        return DecoderState(tuple(cells), self.attention.start(memory, rows))

    def step(
        self, embedded: Tensor, state: DecoderState, memory: Memory
    ) -> tuple[Tensor, DecoderState, Tensor]:
        """One word (1, B·K, H) -> output states (B·K, H), the next state, and attention (B·K, S)."""
        first, *upper = self.cells
        cells = [first.step(first.project(embedded), state.cells[0], state.attended.context[None])]
        attended, weights = self.attention(cells[0].output[0], memory, state.attended.coverage)
        x = torch.cat([cells[0].output, attended.context[None]], -1)
        for cell, previous in zip(upper, state.cells[1:], strict=True):
            cells.append(cell.step(cell.project(x), previous))
            x = add_to_state(x, cells[-1].output)
        return self.norm(self.output(x[0])), DecoderState(tuple(cells), attended), weights.mean(-1).T

    def _initial_outputs(self, memory: Memory, beam: int) -> list[Tensor | None]:
        if memory.initial is None:
            return [None] * len(self.layers)
        return list(memory.initial.repeat_interleave(beam, 0).unbind(1))


def add_to_state(x: Tensor, residual: Tensor) -> Tensor:
    """x (..., 2H) is a state beside its context. Adds residual (..., H) to the state alone."""
    return x + F.pad(residual, (0, residual.shape[-1]))
