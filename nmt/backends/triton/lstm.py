"""The fused LSTM: each step, either way, is one matmul and one kernel."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from nmt.backends.time_loops import CellWeights, TimeLoop
from nmt.backends.triton.common import (
    EPSILON,
    load,
    locate,
    moments,
    norm_backward,
    only_if,
    quick_sigmoid,
    quick_tanh,
    row_options,
    sum_both,
    sum_parts,
)
from nmt.backends.triton.norm import add_affine_gradients
from nmt.backends.weights import Weights


@triton.jit
def load_gates(pointers: tl.tensor, mask: tl.tensor, H: tl.constexpr) -> tuple[tl.tensor, ...]:
    return (
        load(pointers, mask),
        load(pointers + H, mask),
        load(pointers + 2 * H, mask),
        load(pointers + 3 * H, mask),
    )


@triton.jit
def store_gates(
    pointers: tl.tensor, i: tl.tensor, f: tl.tensor, o: tl.tensor, u: tl.tensor,
    mask: tl.tensor, stride: tl.tensor,
) -> None:  # fmt: skip
    tl.store(pointers, i, mask)
    tl.store(pointers + stride, f, mask)
    tl.store(pointers + 2 * stride, o, mask)
    tl.store(pointers + 3 * stride, u, mask)


@triton.jit
def gate_moments(
    i: tl.tensor, f: tl.tensor, o: tl.tensor, u: tl.tensor, inside: tl.tensor, H: tl.constexpr
) -> tuple[tl.tensor, tl.tensor]:
    mean = tl.sum(i + f + o + u) / (4 * H)
    i, f, o, u = i - mean, f - mean, o - mean, u - mean
    return mean, tl.rsqrt(tl.sum(tl.where(inside, i * i + f * f + o * o + u * u, 0.0)) / (4 * H) + EPSILON)


@triton.jit(do_not_specialize=["step", "has_past", "T", "B"])
def lstm_forward(
    Z: tl.tensor, RECURRENT: tl.tensor, CELL_STATES: tl.tensor, OUTPUTS: tl.tensor, OUTPUT: tl.tensor,
    MOMENTS: tl.tensor, GAIN: tl.tensor, BIAS: tl.tensor, STATE_GAIN: tl.tensor, STATE_BIAS: tl.tensor,
    LENGTHS: tl.tensor, step: tl.tensor, has_past: tl.tensor, T: tl.tensor, B: tl.tensor,
    D: tl.constexpr, R: tl.constexpr, H: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    """Adds the recurrent matmul into Z, which the backward pass reads, and steps the cell.

    Every load comes before the first store: the compiler cannot move one up, and each wait is paid in full.
    """
    here, row, before, after, live = locate(LENGTHS, step, T, B, D)
    d, j = tl.program_id(1), tl.arange(0, BLOCK)
    inside = j < H
    bi, bf, bo, bu = load_gates(BIAS + d * 4 * H + j, inside, H)
    if GAIN is not None:
        gi, gf, go, gu = load_gates(GAIN + d * 4 * H + j, inside, H)
        state_gain, state_bias = load(STATE_GAIN + d * H + j, inside), load(STATE_BIAS + d * H + j, inside)
    i, f, o, u = load_gates(Z + row * 4 * H + j, inside, H)
    ri, rf, ro, ru = load_gates(RECURRENT + here * 4 * H + j, only_if(has_past != 0, inside), H)
    c = load(CELL_STATES + before * H + j, only_if(step > 0, inside))
    i, f, o, u = i + ri, f + rf, o + ro, u + ru
    store_gates(Z + row * 4 * H + j, i, f, o, u, inside, H)
    if GAIN is not None:
        mean, scale = gate_moments(i, f, o, u, inside, H)
        tl.store(MOMENTS + row * 4, mean)
        tl.store(MOMENTS + row * 4 + 1, scale)
        i, f = (i - mean) * scale * gi, (f - mean) * scale * gf
        o, u = (o - mean) * scale * go, (u - mean) * scale * gu
    c = quick_sigmoid(f + bf, Z) * c + quick_sigmoid(i + bi, Z) * quick_tanh(u + bu, Z)
    c = tl.where(only_if(live, inside), c, 0.0)
    tl.store(CELL_STATES + after * H + j, c, inside)
    if GAIN is not None:
        mean, scale = moments(c, inside, H)
        tl.store(MOMENTS + row * 4 + 2, mean)
        tl.store(MOMENTS + row * 4 + 3, scale)
        c = (c - mean) * scale * state_gain + state_bias
    h = tl.where(live, quick_sigmoid(o + bo, Z) * quick_tanh(c, Z), 0.0)
    tl.store(OUTPUTS + after * R + j, h, inside)
    tl.store(OUTPUT + here * R + j, h, inside)


@triton.jit(do_not_specialize=["step", "T", "B"])
def lstm_backward(
    Z: tl.tensor, CELL_STATES: tl.tensor, MOMENTS: tl.tensor, DOUTPUTS: tl.tensor, DOUTPUT: tl.tensor,
    DCELL_STATE: tl.tensor, DZ: tl.tensor, DZ_STEP: tl.tensor, DNORMED: tl.tensor,
    GAIN: tl.tensor, BIAS: tl.tensor, STATE_GAIN: tl.tensor, STATE_BIAS: tl.tensor,
    LENGTHS: tl.tensor, step: tl.tensor, T: tl.tensor, B: tl.tensor,
    D: tl.constexpr, R: tl.constexpr, H: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    """Recomputes the gates from Z.

    DNORMED gets the gradients of both norms' outputs, which are summed after the loop.
    """
    here, row, before, after, live = locate(LENGTHS, step, T, B, D)
    d, j = tl.program_id(1), tl.arange(0, BLOCK)
    inside, at = j < H, d * 4 * H + j
    zi, zf, zo, zu = load_gates(Z + row * 4 * H + j, inside, H)
    c = load(CELL_STATES + after * H + j, inside)
    c_before = load(CELL_STATES + before * H + j, only_if(step > 0, inside))
    i, f, o, u = zi, zf, zo, zu
    if GAIN is not None:
        gi, gf, go, gu = load_gates(GAIN + at, inside, H)
        mean, scale = tl.load(MOMENTS + row * 4), tl.load(MOMENTS + row * 4 + 1)
        zi, zf, zo, zu = (zi - mean) * scale, (zf - mean) * scale, (zo - mean) * scale, (zu - mean) * scale
        i, f, o, u = zi * gi, zf * gf, zo * go, zu * gu
        state_gain, state_scale = load(STATE_GAIN + d * H + j, inside), tl.load(MOMENTS + row * 4 + 3)
        normed = (c - tl.load(MOMENTS + row * 4 + 2)) * state_scale
        c = normed * state_gain + load(STATE_BIAS + d * H + j, inside)
    bi, bf, bo, bu = load_gates(BIAS + at, inside, H)
    i, f, o = quick_sigmoid(i + bi, Z), quick_sigmoid(f + bf, Z), quick_sigmoid(o + bo, Z)
    u, squashed = quick_tanh(u + bu, Z), quick_tanh(c, Z)
    by_gate = here + 3 * d * B  # its first row in a (D, 4, B) scratch
    dh = load(DOUTPUTS + row * R + j, inside) + sum_parts(DOUTPUT + by_gate * R + j, B * R, inside, 4)
    dh = tl.where(live, dh, 0.0)
    dc = tl.where(live, load(DCELL_STATE + here * H + j, only_if(step < T - 1, inside)), 0.0)
    dread = dh * o * (1 - squashed * squashed)
    if GAIN is not None:
        tl.store(DNORMED + row * 5 * H + 4 * H + j, dread, inside)
        dread = norm_backward(dread * state_gain, normed, state_scale, H)
    dc += dread
    tl.store(DCELL_STATE + here * H + j, dc * f, inside)
    di, df = dc * u * i * (1 - i), dc * c_before * f * (1 - f)
    do, du = dh * squashed * o * (1 - o), dc * i * (1 - u * u)
    if GAIN is not None:
        store_gates(DNORMED + row * 5 * H + j, di, df, do, du, inside, H)
        di, df, do, du = di * gi, df * gf, do * go, du * gu
        total, along = sum_both(di + df + do + du, di * zi + df * zf + do * zo + du * zu)
        total, along = total / (4 * H), along / (4 * H)
        di, df = scale * (di - total - zi * along), scale * (df - total - zf * along)
        do, du = scale * (do - total - zo * along), scale * (du - total - zu * along)
    store_gates(DZ + row * 4 * H + j, di, df, do, du, inside, H)
    store_gates(DZ_STEP + by_gate * H + j, di, df, do, du, inside, B * H)


class LstmLoop(TimeLoop):
    normed_gates = 4
    parts = 4  # a matmul for each gate: four shallow ones fill the chip, where one deep one does not

    def __init__(
        self, cell: CellWeights, weights: Weights, x: Tensor, lengths: Tensor | None, initial: Tensor | None
    ) -> None:
        super().__init__(cell, weights, x, lengths, initial)
        self.recurrent, self.moments = self.scratch(4 * self.width), self.record(4, dtype=torch.float32)
        self.cell_states = self.record(self.width, extra=1, dtype=torch.float32)
        self.normalised = cell.norms[0].gain is not None
        self.norms = (*cell.norms[0], *cell.norms[-1])
        self.grid = (self.rows, self.directions)
        self.options = {"D": self.directions, "R": self.feedback, **row_options(self.width)}

    def forward(self, step: int) -> None:
        if self.has_past(step):
            torch.bmm(self.output, self.operands[0].mT, out=self.recurrent)
        lstm_forward[self.grid](
            self.z, self.recurrent, self.cell_states, self.outputs, self.output, self.moments, *self.norms,
            self.lengths, step, self.has_past(step), self.steps, self.rows, **self.options,
        )  # fmt: skip

    def begin_backward(self, doutputs: Tensor) -> None:
        super().begin_backward(doutputs)
        self.dz_step = self.scratch(4 * self.width).view(-1, self.rows, self.width)
        self.dnormed = self.record(5 * self.width) if self.normalised else self.dz

    def backward(self, step: int) -> None:
        lstm_backward[self.grid](
            self.z, self.cell_states, self.moments, self.doutputs, self.doutput, self.dcell_state,
            self.dz, self.dz_step, self.dnormed, *self.norms, self.lengths, step, self.steps, self.rows,
            **self.options,
        )  # fmt: skip
        if self.has_past(step):
            torch.bmm(self.dz_step, self.operands[0].view(-1, self.width, self.feedback), out=self.doutput)

    def add_cell_gradients(self) -> None:
        self.add_feedback_gradient(self.cell.recurrent[0], self.dz)
        gates = 4 * self.width
        add_affine_gradients(self.cell.norms[0], self.z, self.dnormed[..., :gates], self.moments)
        if self.normalised:
            add_affine_gradients(
                self.cell.norms[1], self.cell_states[1:], self.dnormed[..., gates:], self.moments[..., 2:]
            )
