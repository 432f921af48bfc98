"""What the fast backends share, and the backend for a GPU without Triton."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import ClassVar

import torch
from torch import Tensor

from nmt.backends.cudnn import builtin_scan
from nmt.backends.scans import AttentionLoop, AttentionScan, AttentionWeights, NewLoop, Scan
from nmt.backends.time_loops import Affine, CellWeights, TimeLoop
from nmt.backends.weights import Inject, Linear, LookUp, Weights, add_matmul, gradient_of
from nmt.model import loops
from nmt.model.attention import Attention, Memory
from nmt.model.cells import GruCell, LstmCell, RnnCell
from nmt.model.cells.base import Cell
from nmt.model.loss import Objective, summed_loss
from nmt.model.ops import Ops


class FastOps(Ops):
    loops: ClassVar[Mapping[type[Cell], type[TimeLoop]]] = {}  # any other cell runs its plain step
    attention_tape: ClassVar[Callable[..., AttentionLoop] | None] = None
    logits_at_once: ClassVar[int] = 2**26

    def __init__(self, weights: Weights) -> None:
        super().__init__(weights.dtype)
        self.weights = weights

    def operand(self, weight: Tensor) -> Tensor:
        return self.weights.operand(weight)

    def weights_changed(self) -> None:
        self.weights.refresh_shadows()

    def linear(self, x: Tensor, weight: Tensor) -> Tensor:
        return Linear.apply(x, weight, self.weights, False)

    def step_linear(self, x: Tensor, weight: Tensor) -> Tensor:
        return Linear.apply(x, weight, self.weights, True)

    def look_up(self, ids: Tensor, table: Tensor) -> Tensor:
        return LookUp.apply(ids, table)

    def scan(
        self, cell: Cell, x: Tensor, lengths: Tensor | None = None, initial: Tensor | None = None
    ) -> Tensor:
        if type(cell) in self.loops:
            return Scan.apply(x, initial, cell.input_weight, self._new_loop(cell, lengths))
        if x.is_cuda and lengths is not None and suits_cudnn(cell):
            return cudnn_scan(cell, x, lengths)
        return super().scan(cell, x, lengths, initial)

    def attention_scan(
        self, cell: Cell, attention: Attention, x: Tensor, memory: Memory, initial: Tensor | None
    ) -> Tensor:
        if type(cell) not in self.loops or self.attention_tape is None or attention.coverage is not None:
            return super().attention_scan(cell, attention, x, memory, initial)
        weights = AttentionWeights(attention.query_weight, attention.vector, attention.heads)
        new_attention = partial(self.attention_tape, weights, lengths=memory.lengths)
        return AttentionScan.apply(
            x, initial, memory.keys, memory.values, self._new_loop(cell, None), new_attention
        )

    def _new_loop(self, cell: Cell, lengths: Tensor | None) -> NewLoop:
        return lambda x, initial: self.loops[type(cell)](
            cell_weights(cell), self.weights, x, lengths, initial
        )

    def backpropagate(self, states: Tensor, table: Tensor, gold: Tensor, objective: Objective) -> Tensor:
        """The output layer goes forward and back a chunk of rows at a time, so logits are never all held."""
        operand, total, pieces = self.operand(table), gradient_of(table), len(table)
        rows = max(min(self.logits_at_once // pieces, len(states) + 1) // 2, 1) * 2  # even: R-Drop pairs rows
        buffer = states.new_empty(rows, pieces + -pieces % 16)[:, :pieces]  # aligned rows multiply faster
        dstates, loss = torch.empty_like(states), table.new_zeros(())
        for x, chunk_gold, dx in zip(
            states.detach().split(rows), gold.split(rows), dstates.split(rows), strict=True
        ):
            logits = torch.mm(x, operand.T, out=buffer[: len(x)])
            loss += self.replace_by_gradient(logits, chunk_gold, objective)
            torch.mm(logits, operand, out=dx)
            add_matmul(total, logits, x)
        Inject.apply(states, dstates).backward()
        self.weights.finish()
        return loss

    def replace_by_gradient(self, logits: Tensor, gold: Tensor, objective: Objective) -> Tensor:
        """Returns the summed loss of logits (N, V), and leaves its gradient in their place."""
        leaf = logits.detach().float().requires_grad_()
        loss = summed_loss(leaf, gold, objective)
        logits.copy_(torch.autograd.grad(loss, leaf)[0])
        return loss.detach()


def cell_weights(cell: Cell) -> CellWeights:
    if isinstance(cell, GruCell):
        recurrent, norms = [cell.gate_weight, cell.candidate_weight], [cell.gate_norm, cell.candidate_norm]
    else:
        assert isinstance(cell, LstmCell)
        recurrent, norms = [cell.recurrent_weight], [cell.gate_norm, *filter(None, [cell.carry_norm])]
    return CellWeights(
        cell.input_weight, tuple(recurrent), tuple(Affine(norm.gain, norm.bias) for norm in norms)
    )


def suits_cudnn(cell: Cell) -> bool:
    """cuDNN has no layer norm, and its GRU resets after the matmul."""
    return isinstance(cell, LstmCell | RnnCell) and not cell.normalised


def cudnn_scan(cell: Cell, x: Tensor, lengths: Tensor) -> Tensor:
    assert isinstance(cell, LstmCell | RnnCell)
    readings = loops.by_direction(x, lengths, cell.directions)
    parts = zip(readings, cell.input_weight, cell.recurrent_weight, cell.gate_norm.bias, strict=True)
    return loops.side_by_side(torch.stack([builtin_scan(*direction) for direction in parts]), lengths)
