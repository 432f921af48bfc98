"""The decoder's step, rearranged to do less on a CPU. `NetworkStepper` is its plain twin.

- The first layer's matmul with a piece, or with a position, is computed once and kept.
- An LSTM's recurrent matmul is computed once for each parent, however many rows continue it.
- tanh(x) is 2σ(2x) − 1, since torch's sigmoid is several times faster.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from nmt.data.batches import pad
from nmt.model.attention import Memory
from nmt.model.cells import LstmCell
from nmt.model.cells.base import Cell, RecurrentState
from nmt.model.network import Network
from nmt.model.positions import sinusoids
from nmt.search.hypotheses import Prediction

ROWS_PER_STEP = 16  # reading an encoder step's weights takes about as long as this many more rows
MAX_KEPT = 1 << 26  # numbers in the table of pieces' matmuls


class Lineage(NamedTuple):
    parents: Tensor  # (R,)
    distinct: Tensor  # the parents, each once
    spread: Tensor  # (R,) each row's place among those


class FirstInputs:
    """(embedding + position)·W as a sum of two matmuls, each computed when it is first needed."""

    def __init__(self, network: Network) -> None:
        self._embedding, self._weight = network.target_embedding, network.decoder.cells[0].input_weight[0]
        kept = min(len(self._embedding.weight), MAX_KEPT // len(self._weight))  # common pieces come first
        self._by_piece, self._known = torch.empty(kept, len(self._weight)), np.zeros(kept, bool)
        self._by_position: dict[int, Tensor] = {}

    def __call__(self, pieces: np.ndarray, position: int) -> Tensor:
        """(R,) -> (R, G·H)."""
        rare = pieces >= len(self._known)
        common = np.where(rare, 0, pieces)
        new = np.unique(common[~self._known[common]])
        if len(new):
            self._by_piece[new], self._known[new] = self._matmul(new), True
        z = self._by_piece.index_select(0, torch.from_numpy(common))
        if rare.any():
            z[torch.from_numpy(rare)] = self._matmul(pieces[rare])
        if position not in self._by_position:
            waves = sinusoids(torch.tensor([float(position)]), self._weight.shape[1])
            self._by_position[position] = (self._embedding.position_scale * waves) @ self._weight.T
        return z.add_(self._by_position[position])

    def _matmul(self, pieces: np.ndarray) -> Tensor:
        return (self._embedding.weight[pieces] * self._weight.shape[1] ** 0.5) @ self._weight.T


def encode_in_groups(network: Network, sources: Sequence[Sequence[int]]) -> Memory:
    """Encodes sources that fall in length. A group ends where its padding would cost more than a new one."""
    starts = [0]
    for index, source in enumerate(sources):
        saved = (len(sources[starts[-1]]) - len(source)) * (len(sources) - index)
        if saved > ROWS_PER_STEP * (len(source) + 1):
            starts.append(index)
    bounds = zip(starts, [*starts[1:], len(sources)], strict=True)
    groups = [network.encode(torch.from_numpy(pad(sources[start:end]))) for start, end in bounds]
    size = max(len(group.keys) for group in groups)

    def joined(parts: list[Tensor]) -> Tensor:
        return torch.cat([F.pad(part, (0, 0, 0, 0, 0, size - len(part))) for part in parts], 1)

    initials = [group.initial for group in groups if group.initial is not None]
    return Memory(
        joined([group.keys for group in groups]),
        joined([group.values for group in groups]),
        torch.cat([group.lengths for group in groups]),
        torch.cat(initials) if initials else None,
    )


class CpuStepper:
    def __init__(self, network: Network) -> None:
        self._network = network
        self.weights_changed()

    def weights_changed(self) -> None:
        self._transposed: dict[Tensor, Tensor] = {}
        self._first_inputs: FirstInputs | None = None

    def _matmul(self, x: Tensor, weight: Tensor) -> Tensor:
        """(R, I) -> (R, O), with the weight laid out transposed, which is faster for few rows."""
        if weight not in self._transposed:
            self._transposed[weight] = weight.detach().flatten(0, -2).T.contiguous()
        return torch.mm(x, self._transposed[weight])

    def start(self, sources: Sequence[Sequence[int]]) -> None:
        memory = encode_in_groups(self._network, sources)
        state, (size, count, _) = self._network.decoder.start(memory), memory.keys.shape
        heads = self._network.config.heads

        def by_head(x: Tensor) -> Tensor:
            """(S, B, H) -> (B, N, S, d)."""
            return x.unflatten(2, (heads, -1)).permute(1, 2, 0, 3).contiguous()

        self._keys, self._values = by_head(memory.keys).mul_(2), by_head(memory.values).flatten(0, 2)
        self._value_rows = torch.arange(len(self._values)).view(count, heads, size)
        self._padding = torch.arange(size) >= memory.lengths[:, None, None]  # (B, 1, S)
        self._coverage = torch.zeros(count, heads, size) if self._network.config.coverage else None
        self._cells, self._context = list(state.cells), state.attended.context
        self._sentences = torch.arange(count)

    def step(self, parents: np.ndarray, previous: np.ndarray, position: int) -> Prediction:
        decoder, matmul = self._network.decoder, self._matmul
        lineage = Lineage(*map(torch.from_numpy, (parents, *np.unique(parents, return_inverse=True))))
        self._sentences = self._sentences.index_select(0, lineage.parents)
        self._first_inputs = self._first_inputs or FirstInputs(self._network)

        first, *upper = decoder.cells
        z = self._first_inputs(previous, position)
        self._cells[0] = self._advance(first, z, self._cells[0], self._context, lineage)
        x = self._cells[0].output[0]
        self._context, weights = self._attend(matmul(x, decoder.attention.query_weight), lineage)
        for layer, cell in enumerate(upper, 1):
            z = matmul(torch.cat([x, self._context], 1), cell.input_weight)
            self._cells[layer] = self._advance(cell, z, self._cells[layer], None, lineage)
            x = x + self._cells[layer].output[0]
        states = decoder.norm(matmul(torch.cat([x, self._context], 1), decoder.output.weight))
        logits = matmul(states, self._network.output_table)
        return Prediction(torch.log_softmax(logits, 1, out=logits), weights.mean(1))

    def _advance(
        self, cell: Cell, z: Tensor, state: RecurrentState, context: Tensor | None, lineage: Lineage
    ) -> RecurrentState:
        """z (R, G·H) is the input's matmul. The state and context are still the last step's rows."""
        if not isinstance(cell, LstmCell):
            context = None if context is None else context[None, lineage.parents]
            return cell.step(z[None], state.select(lineage.parents), context)
        assert state.cell_state is not None
        past = state.output[0] if context is None else torch.cat([state.output[0], context], 1)
        recurrent = self._matmul(past.index_select(0, lineage.distinct), cell.recurrent_weight)
        z += recurrent.index_select(0, lineage.spread)
        gates = cell.gate_norm(z[None])
        gates[..., 3 * cell.width :] *= 2
        i, f, o, u = gates.sigmoid_().chunk(4, -1)
        c = state.cell_state.index_select(1, lineage.parents).mul_(f).addcmul_(i, u, value=2).sub_(i)
        squashed = ((cell.carry_norm(c) if cell.carry_norm else c) * 2).sigmoid_()
        return RecurrentState(squashed.mul_(2).sub_(1).mul_(o), c)

    def _attend(self, query: Tensor, lineage: Lineage) -> tuple[Tensor, Tensor]:
        """query (R, H) -> context (R, H) and weights (R, N, S). The keys are stored doubled."""
        attention, keys = self._network.decoder.attention, self._keys.index_select(0, self._sentences)
        query = query.reshape(len(keys), attention.heads, 1, -1)
        if self._coverage is not None and attention.coverage is not None:
            self._coverage = self._coverage.index_select(0, lineage.parents)
            keys.addcmul_(self._coverage[..., None], attention.coverage[:, None], value=2)
        if attention.vector is not None:  # the softmax ignores the − 1
            scores = keys.add_(query, alpha=2).sigmoid_().mul_(2 * attention.vector[:, None]).sum(-1)
        else:
            scores = keys.mul_(query).sum(-1).mul_(query.shape[-1] ** -0.5 / 2)
        weights = scores.masked_fill_(self._padding.index_select(0, self._sentences), -torch.inf).softmax(-1)
        if self._coverage is not None:
            self._coverage += weights
        rows = self._value_rows.index_select(0, self._sentences).flatten(0, 1)
        context = F.embedding_bag(rows, self._values, mode="sum", per_sample_weights=weights.flatten(0, 1))
        return context.view(len(keys), -1), weights
