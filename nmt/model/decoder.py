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


class DecoderState(NamedTuple):
    cells: tuple[RecurrentState, ...]
    attended: Attended

    def select(self, rows: Tensor) -> "DecoderState":
        return DecoderState(tuple(cell.select(rows) for cell in self.cells), self.attended.select(rows))


class Decoder(nn.Module):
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

    def start(self, memory: Memory, beam: int = 1) -> DecoderState:
        rows, dtype = memory.lengths.shape[0] * beam, memory.values.dtype
        initials = zip(self.cells, self.initial_outputs(memory, beam), strict=True)
        cells = tuple(cell.start(rows, dtype, initial) for cell, initial in initials)
        return DecoderState(cells, self.attention.start(memory, rows))

    def decode(
        self, embedded: Tensor, state: DecoderState, memory: Memory
    ) -> tuple[Tensor, DecoderState, Tensor]:
        """Goes on from `state` by T steps: a whole target in training, and one piece in a search.

        The previous pieces (T, B·K, H) -> output states (T, B·K, H), the state after them, and the last
        step's attention weights (S, B·K, N).
        """
        x, first, attended, weights = self.attend(embedded, state.cells[0], state.attended, memory)
        cells = [first]
        for cell, before in zip(self.cells[1:], state.cells[1:], strict=True):
            outputs, after = cell.scan(self.dropout(x), before)
            x = add_to_state(x, outputs)
            cells.append(after)
        return self.norm(self.output(self.dropout(x))), DecoderState(tuple(cells), attended), weights

    def attend(
        self, embedded: Tensor, state: RecurrentState, attended: Attended, memory: Memory
    ) -> tuple[Tensor, RecurrentState, Attended, Tensor]:
        """The first layer reads the context that its last output found: (T, B·K, H) -> (T, B·K, 2H)."""
        cell, outputs, contexts = self.cells[0], [], []
        for z in cell.project(embedded[None]).unbind(1):
            state = cell.step(z, state, attended.context[None])
            attended, weights = self.attention(state.output.squeeze(0), memory, attended.coverage)
            outputs.append(state.output)
            contexts.append(attended.context)
        return torch.cat([torch.cat(outputs), torch.stack(contexts)], -1), state, attended, weights

    def forward(self, embedded: Tensor, memory: Memory) -> Tensor:
        """Teacher forcing of whole targets: (T, B, H) -> (T, B, H)."""
        return self.decode(embedded, self.start(memory), memory)[0]

    def initial_outputs(self, memory: Memory, beam: int = 1) -> list[Tensor | None]:
        if memory.initial is None:
            return [None] * len(self.layers)
        return list(memory.initial.repeat_interleave(beam, 0).unbind(1))


def add_to_state(x: Tensor, residual: Tensor) -> Tensor:
    """x (..., 2H) is a state concatenated with its context. Adds residual (..., H) to the state alone."""
    return x + F.pad(residual, (0, residual.shape[-1]))
