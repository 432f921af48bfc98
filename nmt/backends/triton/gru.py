"""The fused GRU. The reset comes before the candidate's matmul, so a step is two matmuls and kernels."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from nmt.backends.time_loops import CellWeights, TimeLoop
from nmt.backends.triton.common import (
    EPSILON,
    affine,
    load,
    locate,
    moments,
    norm_backward,
    only_if,
    row_options,
    sum_both,
    tanh,
)
from nmt.backends.triton.norm import add_affine_gradients
from nmt.backends.weights import Weights, add_matmul, gradient_of


@triton.jit
def renormalise(pointers: tl.tensor, MOMENTS: tl.tensor, GAIN: tl.tensor, inside: tl.tensor) -> tl.tensor:
    z = load(pointers, inside)
    if GAIN is not None:
        z = (z - tl.load(MOMENTS)) * tl.load(MOMENTS + 1)
    return z


@triton.jit(do_not_specialize=["step", "has_past", "T", "B"])
def gru_gates_forward(
    Z: tl.tensor, RECURRENT: tl.tensor, CELL_STATES: tl.tensor, OUTPUT: tl.tensor, RESETS: tl.tensor,
    MOMENTS: tl.tensor, GAIN: tl.tensor, BIAS: tl.tensor,
    LENGTHS: tl.tensor, step: tl.tensor, has_past: tl.tensor, T: tl.tensor, B: tl.tensor,
    D: tl.constexpr, R: tl.constexpr, H: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    """Turns OUTPUT from [h, context] into [r∘h, context], and records that in RESETS."""
    here, row, before, _, _ = locate(LENGTHS, step, T, B, D)
    d, j = tl.program_id(1), tl.arange(0, BLOCK)
    inside, past = j < H, only_if(has_past != 0, j < H)
    r = load(Z + row * 3 * H + j, inside) + load(RECURRENT + here * 2 * H + j, past)
    u = load(Z + row * 3 * H + H + j, inside) + load(RECURRENT + here * 2 * H + H + j, past)
    tl.store(Z + row * 3 * H + j, r, inside)
    tl.store(Z + row * 3 * H + H + j, u, inside)
    if GAIN is not None:
        mean = tl.sum(r + u) / (2 * H)
        r, u = r - mean, u - mean
        scale = tl.rsqrt(tl.sum(tl.where(inside, r * r + u * u, 0.0)) / (2 * H) + EPSILON)
        tl.store(MOMENTS + row * 4, mean)
        tl.store(MOMENTS + row * 4 + 1, scale)
        r *= scale
    reset = tl.sigmoid(affine(r, GAIN, BIAS, d * 2 * H + j, inside)) * load(
        CELL_STATES + before * H + j, past
    )
    tl.store(OUTPUT + here * R + j, reset, inside)
    tl.store(RESETS + row * R + j, reset, inside)
    if R > H:
        tl.store(RESETS + row * R + H + j, load(OUTPUT + here * R + H + j, past), inside)


@triton.jit(do_not_specialize=["step", "has_past", "T", "B"])
def gru_output_forward(
    Z: tl.tensor, RECURRENT: tl.tensor, CELL_STATES: tl.tensor, OUTPUTS: tl.tensor, OUTPUT: tl.tensor,
    MOMENTS: tl.tensor,
    GAIN: tl.tensor, BIAS: tl.tensor, CANDIDATE_GAIN: tl.tensor, CANDIDATE_BIAS: tl.tensor,
    LENGTHS: tl.tensor, step: tl.tensor, has_past: tl.tensor, T: tl.tensor, B: tl.tensor,
    D: tl.constexpr, R: tl.constexpr, H: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    here, row, before, after, live = locate(LENGTHS, step, T, B, D)
    d, j = tl.program_id(1), tl.arange(0, BLOCK)
    inside, past = j < H, only_if(has_past != 0, j < H)
    c = load(Z + row * 3 * H + 2 * H + j, inside) + load(RECURRENT + here * H + j, past)
    tl.store(Z + row * 3 * H + 2 * H + j, c, inside)
    if GAIN is not None:
        mean, scale = moments(c, inside, H)
        tl.store(MOMENTS + row * 4 + 2, mean)
        tl.store(MOMENTS + row * 4 + 3, scale)
        c = (c - mean) * scale
    c = tanh(affine(c, CANDIDATE_GAIN, CANDIDATE_BIAS, d * H + j, inside))
    u = renormalise(Z + row * 3 * H + H + j, MOMENTS + row * 4, GAIN, inside)
    u = tl.sigmoid(affine(u, GAIN, BIAS, d * 2 * H + H + j, inside))
    h = tl.where(live, u * load(CELL_STATES + before * H + j, past) + (1 - u) * c, 0.0)
    tl.store(CELL_STATES + after * H + j, h, inside)
    tl.store(OUTPUTS + after * R + j, h, inside)
    tl.store(OUTPUT + here * R + j, h, inside)


@triton.jit(do_not_specialize=["step", "has_past", "T", "B"])
def gru_output_backward(
    Z: tl.tensor, CELL_STATES: tl.tensor, MOMENTS: tl.tensor, DOUTPUTS: tl.tensor, DOUTPUT: tl.tensor,
    DCELL_STATE: tl.tensor, DZ: tl.tensor, DZ_STEP: tl.tensor, DNORMED: tl.tensor,
    GAIN: tl.tensor, BIAS: tl.tensor, CANDIDATE_GAIN: tl.tensor, CANDIDATE_BIAS: tl.tensor,
    LENGTHS: tl.tensor, step: tl.tensor, has_past: tl.tensor, T: tl.tensor, B: tl.tensor,
    D: tl.constexpr, R: tl.constexpr, H: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    """Back through the mixing: to the candidate's matmul, the update gate's norm, and the old h."""
    here, row, before, _, live = locate(LENGTHS, step, T, B, D)
    d, j = tl.program_id(1), tl.arange(0, BLOCK)
    inside = j < H
    dh = load(DOUTPUTS + row * R + j, inside) + load(DOUTPUT + here * R + j, inside)
    dh = tl.where(live, dh + load(DCELL_STATE + here * H + j, only_if(step < T - 1, inside)), 0.0)
    u = renormalise(Z + row * 3 * H + H + j, MOMENTS + row * 4, GAIN, inside)
    u = tl.sigmoid(affine(u, GAIN, BIAS, d * 2 * H + H + j, inside))
    normed = renormalise(Z + row * 3 * H + 2 * H + j, MOMENTS + row * 4 + 2, GAIN, inside)
    c = tanh(affine(normed, CANDIDATE_GAIN, CANDIDATE_BIAS, d * H + j, inside))
    h_before = load(CELL_STATES + before * H + j, only_if(has_past != 0, inside))
    dc = dh * (1 - u) * (1 - c * c)
    tl.store(DCELL_STATE + here * H + j, dh * u, inside)
    tl.store(DNORMED + row * 3 * H + H + j, dh * (h_before - c) * u * (1 - u), inside)
    tl.store(DNORMED + row * 3 * H + 2 * H + j, dc, inside)
    if GAIN is not None:
        dc *= load(CANDIDATE_GAIN + (d * H + j), inside)
        dc = norm_backward(dc, normed, tl.load(MOMENTS + row * 4 + 3), H)
    tl.store(DZ + row * 3 * H + 2 * H + j, dc, inside)
    tl.store(DZ_STEP + here * 3 * H + 2 * H + j, dc, inside)


@triton.jit(do_not_specialize=["step", "has_past", "T", "B"])
def gru_gates_backward(
    Z: tl.tensor, CELL_STATES: tl.tensor, MOMENTS: tl.tensor, DOUTPUT: tl.tensor,
    DZ: tl.tensor, DZ_STEP: tl.tensor, DNORMED: tl.tensor, GAIN: tl.tensor, BIAS: tl.tensor,
    LENGTHS: tl.tensor, step: tl.tensor, has_past: tl.tensor, T: tl.tensor, B: tl.tensor,
    D: tl.constexpr, R: tl.constexpr, H: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    """DOUTPUT comes in as the gradient of [r∘h, context], and leaves as its share of [h, context]'s."""
    here, row, before, _, _ = locate(LENGTHS, step, T, B, D)
    d, j = tl.program_id(1), tl.arange(0, BLOCK)
    inside, past, at = j < H, only_if(has_past != 0, j < H), d * 2 * H + j
    zr = renormalise(Z + row * 3 * H + j, MOMENTS + row * 4, GAIN, inside)
    r = tl.sigmoid(affine(zr, GAIN, BIAS, at, inside))
    dreset = load(DOUTPUT + here * R + j, past)
    tl.store(DOUTPUT + here * R + j, dreset * r, inside)
    dr = dreset * load(CELL_STATES + before * H + j, past) * r * (1 - r)
    du = load(DNORMED + row * 3 * H + H + j, inside)
    tl.store(DNORMED + row * 3 * H + j, dr, inside)
    if GAIN is not None:
        zu = renormalise(Z + row * 3 * H + H + j, MOMENTS + row * 4, GAIN, inside)
        dr, du = dr * load(GAIN + at, inside), du * load(GAIN + (at + H), inside)
        total, along = sum_both(dr + du, dr * zr + du * zu)
        total, along, scale = total / (2 * H), along / (2 * H), tl.load(MOMENTS + row * 4 + 1)
        dr, du = scale * (dr - total - zr * along), scale * (du - total - zu * along)
    tl.store(DZ + row * 3 * H + j, dr, inside)
    tl.store(DZ + row * 3 * H + H + j, du, inside)
    tl.store(DZ_STEP + here * 3 * H + j, dr, inside)
    tl.store(DZ_STEP + here * 3 * H + H + j, du, inside)


class GruLoop(TimeLoop):
    normed_gates = 2

    def __init__(
        self, cell: CellWeights, weights: Weights, x: Tensor, lengths: Tensor | None, initial: Tensor | None
    ) -> None:
        super().__init__(cell, weights, x, lengths, initial)
        self.recurrent_gates = self.scratch(2 * self.width)
        self.recurrent_candidate = self.scratch(self.width)
        self.resets, self.moments = self.record(self.feedback), self.record(4, dtype=torch.float32)
        self.cell_states = self.record(self.width, extra=1, dtype=torch.float32)
        if initial is not None:
            self.cell_states[0, :, 0] = initial
        self.grid = (self.rows, self.directions)
        self.options = {"D": self.directions, "R": self.feedback, **row_options(self.width)}

    def forward(self, step: int) -> None:
        gate_norm, candidate_norm = self.cell.norms
        place = (self.lengths, step, self.has_past(step), self.steps, self.rows)
        if self.has_past(step):
            torch.bmm(self.output, self.operands[0].mT, out=self.recurrent_gates)
        gru_gates_forward[self.grid](
            self.z, self.recurrent_gates, self.cell_states, self.output, self.resets, self.moments,
            *gate_norm, *place, **self.options,
        )  # fmt: skip
        if self.has_past(step):
            torch.bmm(self.output, self.operands[1].mT, out=self.recurrent_candidate)
        gru_output_forward[self.grid](
            self.z, self.recurrent_candidate, self.cell_states, self.outputs, self.output, self.moments,
            *gate_norm, *candidate_norm, *place, **self.options,
        )  # fmt: skip

    def begin_backward(self, doutputs: Tensor) -> None:
        super().begin_backward(doutputs)
        self.dnormed, self.dz_step = self.record(3 * self.width), self.scratch(3 * self.width)

    def backward(self, step: int) -> None:
        gate_norm, candidate_norm = self.cell.norms
        place = (self.lengths, step, self.has_past(step), self.steps, self.rows)
        records, gradients = (self.z, self.cell_states, self.moments), (self.dz, self.dz_step, self.dnormed)
        dgates, dcandidate = self.dz_step.split(2 * self.width, -1)
        gru_output_backward[self.grid](
            *records, self.doutputs, self.doutput, self.dcell_state, *gradients,
            *gate_norm, *candidate_norm, *place, **self.options,
        )  # fmt: skip
        if self.has_past(step):
            torch.bmm(dcandidate, self.operands[1], out=self.doutput)
        gru_gates_backward[self.grid](*records, self.doutput, *gradients, *gate_norm, *place, **self.options)
        if self.has_past(step):
            self.doutput.baddbmm_(dgates, self.operands[0])

    def initial_gradient(self) -> Tensor:
        return super().initial_gradient() + self.dcell_state[0]

    def add_cell_gradients(self) -> None:
        dgates, dcandidate = self.dz.split(2 * self.width, -1)
        self.add_feedback_gradient(self.cell.recurrent[0], dgates)
        for d, total in enumerate(gradient_of(self.cell.recurrent[1])):
            add_matmul(total, dcandidate[:, :, d].flatten(0, 1), self.resets[:, :, d].flatten(0, 1))
        parts = [each.split(2 * self.width, -1) for each in (self.z, self.dnormed)] + [
            self.moments.split(2, -1)
        ]
        for norm, z, dnormed, row_moments in zip(self.cell.norms, *parts, strict=True):
            add_affine_gradients(norm, z, dnormed, row_moments)
