"""Fused attention. A program serves one sentence and head, and walks the source a tile at a time."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from nmt.backends.time_loops import AttentionLoop, TimeLoop
from nmt.backends.triton.common import FUSING, empty_fp32, load, quick_tanh, sum_parts
from nmt.backends.weights import gradient_of
from nmt.model.attention import Attention

# A warp holds 256 columns of this many keys. Warps never share a column: summing down columns across warps
# goes through shared memory, and took most of the time.
WARP_COLUMNS, TILE_KEYS = 256, 8


def head_options(width: int, heads: int) -> dict[str, Any]:
    """Launch options for a kernel with one program for each row and head."""
    block = triton.next_power_of_2(width // heads)
    return {"H": width, "N": heads, "BLOCK": block, "num_warps": max(block // WARP_COLUMNS, 1), **FUSING}


@triton.jit(do_not_specialize=["step", "B", "S"])
def attend_forward(
    QUERIES: tl.tensor, KEYS: tl.tensor, VALUES: tl.tensor, VECTOR: tl.tensor, LENGTHS: tl.tensor,
    SCORES: tl.tensor, NORMALISERS: tl.tensor, OUTPUTS: tl.tensor, OUTPUT: tl.tensor,
    step: tl.tensor, B: tl.tensor, S: tl.tensor,
    H: tl.constexpr, N: tl.constexpr, BLOCK: tl.constexpr, TILE: tl.constexpr,
) -> None:  # fmt: skip
    """Concatenates the context to the cell's output. The softmax is kept running, so one pass is enough."""
    b, head = tl.program_id(0), tl.program_id(1)
    row, length = (step * B + b).to(tl.int64), tl.load(LENGTHS + b).to(tl.int32)
    inside, j = tl.arange(0, BLOCK) < H // N, head * (H // N) + tl.arange(0, BLOCK)
    query = load(QUERIES + row * H + j, inside)
    if VECTOR is not None:
        vector = load(VECTOR + j, inside)
    peak = tl.full((), -1e30, tl.float32)
    total, context = tl.zeros((), tl.float32), tl.zeros((BLOCK,), tl.float32)
    start = 0
    while start < length:
        s = start + tl.arange(0, TILE)
        tile = (s.to(tl.int64)[:, None] * B + b) * H + j[None, :]
        real = (s < length)[:, None] & inside[None, :]
        keys, values = load(KEYS + tile, real), load(VALUES + tile, real)
        if VECTOR is not None:
            score = tl.sum(quick_tanh(keys + query[None, :], KEYS) * vector[None, :], 1)
        else:
            score = tl.sum(keys * query[None, :], 1) * (H // N) ** -0.5
        score = tl.where(s < length, score, -1e30)
        tl.store(SCORES + (row * N + head) * S + s, score, s < length)
        new_peak = tl.maximum(peak, tl.max(score))
        shrink, weight = tl.exp(peak - new_peak), tl.exp(score - new_peak)
        context = context * shrink + tl.sum(weight[:, None] * values, 0)
        peak, total = new_peak, total * shrink + tl.sum(weight)
        start += TILE
    tl.store(NORMALISERS + row * N + head, peak + tl.log(total))
    tl.store(OUTPUTS + (row + B) * 2 * H + H + j, context / total, inside)
    tl.store(OUTPUT + b * 2 * H + H + j, context / total, inside)


@triton.jit(do_not_specialize=["step", "B", "S"])
def attend_backward(
    QUERIES: tl.tensor, KEYS: tl.tensor, VALUES: tl.tensor, VECTOR: tl.tensor, LENGTHS: tl.tensor,
    SCORES: tl.tensor, NORMALISERS: tl.tensor, DOUTPUTS: tl.tensor, DOUTPUT: tl.tensor,
    DCONTEXTS: tl.tensor, DWEIGHTS: tl.tensor, EXPECTED: tl.tensor, DQUERIES: tl.tensor,
    step: tl.tensor, B: tl.tensor, S: tl.tensor, PARTS: tl.constexpr,
    H: tl.constexpr, N: tl.constexpr, BLOCK: tl.constexpr, TILE: tl.constexpr,
) -> None:  # fmt: skip
    """Only the query's gradient is needed inside the time loop; the rest is recorded for later.

    A score's gradient is weight·(dweight − expected), where expected = Σ weight·dweight is known only
    after the last tile. So the two terms are summed apart.
    """
    b, head = tl.program_id(0), tl.program_id(1)
    row, length = (step * B + b).to(tl.int64), tl.load(LENGTHS + b).to(tl.int32)
    inside, j = tl.arange(0, BLOCK) < H // N, head * (H // N) + tl.arange(0, BLOCK)
    query, normaliser = load(QUERIES + row * H + j, inside), tl.load(NORMALISERS + row * N + head)
    dcontext = load(DOUTPUTS + row * 2 * H + H + j, inside)
    dcontext += sum_parts(DOUTPUT + b * 2 * H + H + j, B * 2 * H, inside, PARTS)
    tl.store(DCONTEXTS + row * H + j, dcontext, inside)
    expected = tl.zeros((), tl.float32)
    pushed, pulled = tl.zeros((BLOCK,), tl.float32), tl.zeros((BLOCK,), tl.float32)
    start = 0
    while start < length:
        s = start + tl.arange(0, TILE)
        tile = (s.to(tl.int64)[:, None] * B + b) * H + j[None, :]
        real = (s < length)[:, None] & inside[None, :]
        slope, values = load(KEYS + tile, real), load(VALUES + tile, real)
        weight = tl.exp(tl.load(SCORES + (row * N + head) * S + s, s < length, -1e30) - normaliser)
        dweight = tl.sum(values * dcontext[None, :], 1)
        tl.store(DWEIGHTS + (row * N + head) * S + s, dweight, s < length)
        if VECTOR is not None:
            slope = quick_tanh(slope + query[None, :], KEYS)
            slope = 1 - slope * slope
        expected += tl.sum(weight * dweight)
        pushed += tl.sum((weight * dweight)[:, None] * slope, 0)
        pulled += tl.sum(weight[:, None] * slope, 0)
        start += TILE
    tl.store(EXPECTED + row * N + head, expected)
    dquery = pushed - expected * pulled
    if VECTOR is not None:
        dquery *= load(VECTOR + j, inside)
    else:
        dquery *= (H // N) ** -0.5
    tl.store(DQUERIES + row * H + j, dquery, inside)


@triton.jit(do_not_specialize=["T", "B", "S"])
def memory_backward(
    QUERIES: tl.tensor, KEYS: tl.tensor, VECTOR: tl.tensor, LENGTHS: tl.tensor, SCORES: tl.tensor,
    NORMALISERS: tl.tensor, DCONTEXTS: tl.tensor, DWEIGHTS: tl.tensor, EXPECTED: tl.tensor,
    DKEYS: tl.tensor, DVALUES: tl.tensor, DVECTOR: tl.tensor, T: tl.tensor, B: tl.tensor, S: tl.tensor,
    H: tl.constexpr, N: tl.constexpr, BLOCK: tl.constexpr, TILE: tl.constexpr,
) -> None:  # fmt: skip
    """Once, after the time loop: the gradients of a tile of keys and values, summed over all steps."""
    b, head, s = tl.program_id(0), tl.program_id(1), tl.program_id(2) * TILE + tl.arange(0, TILE)
    inside, j = tl.arange(0, BLOCK) < H // N, head * (H // N) + tl.arange(0, BLOCK)
    tile, stored = (s.to(tl.int64)[:, None] * B + b) * H + j[None, :], (s < S)[:, None] & inside[None, :]
    length = tl.load(LENGTHS + b).to(tl.int32)
    keys = load(KEYS + tile, stored)
    dkeys, dvalues, dvector = tl.zeros_like(keys), tl.zeros_like(keys), tl.zeros_like(keys)
    step = tl.where(tl.program_id(2) * TILE < length, 0, T)  # a tile of padding has nothing to sum
    while step < T:
        row = (step * B + b).to(tl.int64)
        at = (row * N + head) * S + s
        weight = tl.exp(tl.load(SCORES + at, s < length, -1e30) - tl.load(NORMALISERS + row * N + head))
        dscore = (weight * (load(DWEIGHTS + at, s < length) - tl.load(EXPECTED + row * N + head)))[:, None]
        query = load(QUERIES + row * H + j, inside)[None, :]
        dvalues += weight[:, None] * load(DCONTEXTS + row * H + j, inside)[None, :]
        if VECTOR is not None:
            squashed = quick_tanh(keys + query, KEYS)
            dkeys += dscore * (1 - squashed * squashed)
            dvector += dscore * squashed
        else:
            dkeys += dscore * query
        step += 1
    if VECTOR is not None:
        dkeys *= load(VECTOR + j, inside)[None, :]
        tl.atomic_add(DVECTOR + j, tl.sum(dvector, 0), inside, sem="relaxed")
    else:
        dkeys *= (H // N) ** -0.5
    tl.store(DKEYS + tile, dkeys, stored)
    tl.store(DVALUES + tile, dvalues, stored)


class FusedAttentionLoop(AttentionLoop):
    def __init__(
        self, attention: Attention, cell: TimeLoop, keys: Tensor, values: Tensor, lengths: Tensor
    ) -> None:
        super().__init__(attention, cell, keys, values, lengths)
        self.size, self.grid = len(keys), (cell.rows, attention.heads)
        self.scores = empty_fp32(keys, cell.steps, *self.grid, self.size)
        self.normalisers = empty_fp32(keys, cell.steps, *self.grid)
        self.options = head_options(cell.width, attention.heads)
        self.tile = TILE_KEYS * (2 if self.options["BLOCK"] < WARP_COLUMNS else 1)
        memory = self.keys, self.values, attention.vector, lengths
        self.inputs = self.queries, *memory, self.scores, self.normalisers

    def forward(self, step: int) -> None:
        torch.mm(self.h, self.operand.T, out=self.queries[step])
        attend_forward[self.grid](
            *self.inputs, self.cell.outputs, self.cell.output, step, self.cell.rows, self.size,
            TILE=self.tile, **self.options,
        )  # fmt: skip

    def begin_backward(self) -> None:
        super().begin_backward()
        self.recorded = [torch.empty_like(each) for each in (self.queries, self.scores, self.normalisers)]

    def backward(self, step: int) -> None:
        attend_backward[self.grid](
            *self.inputs, self.cell.doutputs, self.cell.doutput, *self.recorded, self.dqueries,
            step, self.cell.rows, self.size, self.cell.parts,
            TILE=self.tile, **self.options,
        )  # fmt: skip
        self.dh.addmm_(self.dqueries[step], self.operand)

    def memory_gradients(self) -> tuple[Tensor, Tensor]:
        dkeys, dvalues = torch.empty_like(self.keys), torch.empty_like(self.values)
        vector = self.attention.vector
        tile = self.tile // 2  # it holds four tiles' worth of sums
        memory_backward[(*self.grid, triton.cdiv(self.size, tile))](
            self.queries, self.keys, vector, self.lengths, self.scores, self.normalisers, *self.recorded,
            dkeys, dvalues, None if vector is None else gradient_of(vector),
            self.cell.steps, self.cell.rows, self.size, TILE=tile, **self.options,
        )  # fmt: skip
        return dkeys, dvalues
