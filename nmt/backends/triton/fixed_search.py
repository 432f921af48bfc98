"""Beam search at one fixed shape, as kernels over buffers that never move. Importing it imports Triton."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
import torch.nn.functional as F
import triton
from torch import Tensor

from nmt.backends.triton.attention import TILE_KEYS, head_options
from nmt.backends.triton.beam_step import merge_beams, screen_tiles
from nmt.backends.triton.common import FUSING, row_options
from nmt.backends.triton.decoder_step import attend_step, continue_rows, gru_gates, lstm_step, tanh_step
from nmt.model.cells import GruCell, LstmCell, RnnCell
from nmt.model.cells.base import Cell
from nmt.model.network import Network
from nmt.text.special import BOS, EOS

LOGITS_TILE = 4096
ALIGNMENT = 64  # the output table is padded to a multiple of this many pieces


class SearchShape(NamedTuple):
    sentences: int
    source: int
    beam: int
    steps: int  # the most that any sentence takes


class StepWeights:
    """The decoder's matrices as the step's matmuls read them, at the network's precision."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.dtype = network.target_embedding.precision or network.output_table.dtype
        self._matrices = [each.detach().to(self.dtype, copy=True) for each in self._arranged()]
        *self.cells, self.query, self.output, self.table = self._matrices

    def refresh(self) -> None:
        """Follows the network's weights, in place."""
        for old, new in zip(self._matrices, self._arranged(), strict=True):
            old.copy_(new.detach())

    def _arranged(self) -> Iterator[Tensor]:
        decoder, table = self.network.decoder, self.network.output_table
        yield from map(_one_matrix, decoder.cells)
        yield from (decoder.attention.query_weight, decoder.output.weight)
        yield F.pad(table, (0, 0, 0, -len(table) % ALIGNMENT))


def _one_matrix(cell: Cell) -> Tensor:
    """(G·H, 3H), for [input, context, h]. An upper layer's context is already part of its input."""
    if isinstance(cell, GruCell):
        recurrent = torch.cat([cell.gate_weight[0], cell.candidate_weight[0]])
    else:
        recurrent = cell.get_parameter("recurrent_weight")[0]
    return torch.cat([cell.input_weight[0], recurrent[:, cell.width :], recurrent[:, : cell.width]], 1)


class FixedSearch:
    """Fill `inputs` and `settings`, call `begin`, and then `step` until every one of `rooms` is zero.

    Neither reads from the device or keeps a new tensor, so both can be captured. Extra steps do nothing.
    """

    def __init__(self, weights: StepWeights, shape: SearchShape) -> None:
        self.weights, self.shape, self._network = weights, shape, weights.network
        config, device = self._network.config, weights.table.device
        sentences, width, layers = shape.sentences, config.width, config.decoder_layers
        self._rows = rows = sentences * shape.beam
        self._pieces = len(self._network.output_table)
        self._tiles = triton.cdiv(self._pieces, LOGITS_TILE)

        def zeros(dtype: torch.dtype, *size: int) -> Tensor:
            return torch.zeros(size, dtype=dtype, device=device)

        self.inputs = zeros(torch.int64, shape.source + 1, sentences)  # the sources, then their caps
        self.settings = zeros(torch.float32, 2)
        self.history = zeros(torch.int32, shape.steps, 3, rows)
        self.rooms, self._steps, self._caps, self._lengths = (zeros(torch.int32, sentences) for _ in range(4))
        self._to_beat = zeros(torch.float32, sentences)
        self._tokens, self._parents = zeros(torch.int32, rows), zeros(torch.int32, rows)
        self._totals = zeros(torch.float32, rows)
        self._keys, self._values = (zeros(weights.dtype, shape.source, sentences, width) for _ in range(2))
        self._coverage = (
            zeros(torch.float32, 3, rows, config.heads, shape.source) if config.coverage else None
        )
        self._layer_inputs = zeros(weights.dtype, layers + 1, rows, 3 * width)
        self._outputs = zeros(weights.dtype, layers, rows, width)
        self._cell_states, self._old_cell_states = (
            zeros(torch.float32, layers, rows, width) for _ in range(2)
        )
        self._screened = (
            zeros(torch.float32, rows, self._tiles),
            zeros(torch.float32, rows, self._tiles),
            zeros(torch.float32, rows, self._tiles, shape.beam),
            zeros(torch.int32, rows, self._tiles, shape.beam),
        )

    def begin(self) -> None:
        """Encodes the sources, and gives each one empty hypothesis. A cap of zero marks a filler."""
        memory, beam = self._network.encode(self.inputs[:-1]), self.shape.beam
        self._keys.copy_(memory.keys)
        self._values.copy_(memory.values)
        self._lengths.copy_(memory.lengths)
        self._caps.copy_(self.inputs[-1])
        real = self._caps > 0
        self.rooms.copy_(real * beam)
        self._totals.fill_(-torch.inf)[::beam].masked_fill_(real, 0)
        self._to_beat.fill_(-torch.inf)
        self._tokens.fill_(BOS)
        torch.arange(self._rows, out=self._parents)
        states = self._layer_inputs, self._outputs, self._cell_states, self._coverage
        for buffer in (self._steps, self.history, *states):
            if buffer is not None:
                buffer.zero_()
        if memory.initial is not None:
            self._outputs[:, ::beam].copy_(memory.initial.transpose(0, 1))
            if isinstance(self._network.decoder.cells[0], GruCell):
                self._cell_states.copy_(self._outputs)

    def step(self) -> None:
        network, inputs = self._network, self._layer_inputs
        embedding = network.target_embedding
        width = network.config.width
        layers = network.config.decoder_layers
        continue_rows[(self._rows,)](
            self._tokens, self._parents, self._steps, embedding.weight, embedding.position_scale,
            self._outputs, self._cell_states, inputs, self._old_cell_states, self._rows, self.shape.beam,
            LAYERS=layers, **row_options(width),
        )  # fmt: skip
        self._cell(0)
        self._attend(torch.mm(self._outputs[0], self.weights.query.T))
        for layer in range(1, layers):
            self._cell(layer)
        states = network.decoder.norm(torch.mm(inputs[-1, :, : 2 * width], self.weights.output.T))
        if states.dtype == torch.float32:
            self._choose(torch.mm(states, self.weights.table.T))
        else:  # logits rounded to bf16 would often tie
            self._choose(torch.mm(states, self.weights.table.T, out_dtype=torch.float32))

    def _cell(self, layer: int) -> None:
        cell = self._network.decoder.cells[layer]
        matrix = self.weights.cells[layer]
        inputs, next_inputs = self._layer_inputs[layer : layer + 2]
        old, grid, options = self._old_cell_states[layer], (self._rows,), row_options(cell.width)
        state = old, self._cell_states[layer], self._outputs[layer], inputs, next_inputs, layer
        if isinstance(cell, LstmCell):
            gates, state_norm = cell.gate_norm, cell.carry_norm or cell.gate_norm
            z = torch.mm(inputs, matrix.T)
            lstm_step[grid](z, gates.gain, gates.bias, state_norm.gain, state_norm.bias, *state, **options)
        elif isinstance(cell, GruCell):
            gates, candidate, update = cell.gate_norm, cell.candidate_norm, torch.empty_like(old)
            z = torch.mm(inputs, matrix[: 2 * cell.width].T)
            gru_gates[grid](z, gates.gain, gates.bias, old, update, inputs, **options)
            z = torch.mm(inputs, matrix[2 * cell.width :].T)
            tanh_step[grid](z, candidate.gain, candidate.bias, update, *state, **options)
        else:
            assert isinstance(cell, RnnCell)
            z = torch.mm(inputs, matrix.T)
            tanh_step[grid](z, cell.gate_norm.gain, cell.gate_norm.bias, None, *state, **options)

    def _attend(self, queries: Tensor) -> None:
        config, attention, shape = self._network.config, self._network.decoder.attention, self.shape
        attend_step[self._rows, config.heads](
            queries, self._keys, self._values, self._lengths, attention.vector, attention.coverage,
            self._coverage, self._totals, self._parents, self._steps, self._layer_inputs,
            shape.sentences, shape.beam, shape.source, LAYERS=config.decoder_layers, TILE=TILE_KEYS,
            **head_options(config.width, config.heads),
        )  # fmt: skip

    def _choose(self, logits: Tensor) -> None:
        sizes = {"EOS": EOS, "K": self.shape.beam, "TILES": self._tiles, **FUSING}
        screen_tiles[self._rows, self._tiles](
            logits, self._totals, self._steps, self._caps, *self._screened,
            STRIDE=logits.shape[1], V=self._pieces, TILE=LOGITS_TILE, **sizes,
        )  # fmt: skip
        beam, tiles = triton.next_power_of_2(max(self.shape.beam, 2)), triton.next_power_of_2(self._tiles)
        merge_beams[(self.shape.sentences,)](
            *self._screened, self._tokens, self._parents, self._totals, self.history,
            self._steps, self._caps, self.rooms, self._to_beat, self.settings, self._rows,
            K_BLOCK=beam, TILES_BLOCK=tiles, num_warps=min(max(beam * beam * tiles // 512, 1), 16), **sizes,
        )  # fmt: skip
