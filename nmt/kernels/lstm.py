"""The fused LSTM: each step, either way, is one matrix product and one kernel."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from nmt.kernels.common import (
    EPSILON,
    load,
    locate,
    moments,
    norm_backward,
    quick_sigmoid,
    quick_tanh,
    row_options,
    sum_both,
    sum_parts,
)
from nmt.kernels.norm import add_affine_gradients
from nmt.kernels.tape import CellWeights, Tape
from nmt.kernels.weights import Weights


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
    Z: tl.tensor, PRODUCT: tl.tensor, CARRIES: tl.tensor, OUTPUTS: tl.tensor, OUTPUT: tl.tensor,
    MOMENTS: tl.tensor, GAIN: tl.tensor, BIAS: tl.tensor, CARRY_GAIN: tl.tensor, CARRY_BIAS: tl.tensor,
    LENGTHS: tl.tensor, step: tl.tensor, has_past: tl.tensor, T: tl.tensor, B: tl.tensor,
    D: tl.constexpr, R: tl.constexpr, NORM: tl.constexpr, H: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    """Adds the recurrent product into Z, which the backward pass reads, and steps the cell.

    Every load comes before the first store: the compiler cannot move one up, and each wait is paid in full.
    """
    here, row, before, after, live = locate(LENGTHS, step, T, B, D)
    d, j = tl.program_id(1), tl.arange(0, BLOCK)
    inside = j < H
    bi, bf, bo, bu = load_gates(BIAS + d * 4 * H + j, inside, H)
    if NORM:
        gi, gf, go, gu = load_gates(GAIN + d * 4 * H + j, inside, H)
        carry_gain, carry_bias = load(CARRY_GAIN + d * H + j, inside), load(CARRY_BIAS + d * H + j, inside)
    i, f, o, u = load_gates(Z + row * 4 * H + j, inside, H)
    ri, rf, ro, ru = load_gates(PRODUCT + here * 4 * H + j, inside & (has_past != 0), H)
    c = load(CARRIES + before * H + j, inside & (step > 0))
    i, f, o, u = i + ri, f + rf, o + ro, u + ru
    store_gates(Z + row * 4 * H + j, i, f, o, u, inside, H)
    if NORM:
        mean, scale = gate_moments(i, f, o, u, inside, H)
        tl.store(MOMENTS + row * 4, mean)
        tl.store(MOMENTS + row * 4 + 1, scale)
        i, f = (i - mean) * scale * gi, (f - mean) * scale * gf
        o, u = (o - mean) * scale * go, (u - mean) * scale * gu
    c = quick_sigmoid(f + bf, Z) * c + quick_sigmoid(i + bi, Z) * quick_tanh(u + bu, Z)
    c = tl.where(inside & live, c, 0.0)
    tl.store(CARRIES + after * H + j, c, inside)
    if NORM:
        mean, scale = moments(c, inside, H)
        tl.store(MOMENTS + row * 4 + 2, mean)
        tl.store(MOMENTS + row * 4 + 3, scale)
        c = (c - mean) * scale * carry_gain + carry_bias
    h = tl.where(live, quick_sigmoid(o + bo, Z) * quick_tanh(c, Z), 0.0)
    tl.store(OUTPUTS + after * R + j, h, inside)
    tl.store(OUTPUT + here * R + j, h, inside)


@triton.jit(do_not_specialize=["step", "T", "B"])
def lstm_backward(
    Z: tl.tensor, CARRIES: tl.tensor, MOMENTS: tl.tensor, DOUTPUTS: tl.tensor, DOUTPUT: tl.tensor,
    DCARRY: tl.tensor, DZ: tl.tensor, DZ_STEP: tl.tensor, DNORMED: tl.tensor,
    GAIN: tl.tensor, BIAS: tl.tensor, CARRY_GAIN: tl.tensor, CARRY_BIAS: tl.tensor,
    LENGTHS: tl.tensor, step: tl.tensor, T: tl.tensor, B: tl.tensor,
    D: tl.constexpr, R: tl.constexpr, NORM: tl.constexpr, H: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    """Recomputes the gates from Z.

    DNORMED gets the gradients of both norms' outputs, which are summed after the loop.
    """
    here, row, before, after, live = locate(LENGTHS, step, T, B, D)
    d, j = tl.program_id(1), tl.arange(0, BLOCK)
    inside, at = j < H, d * 4 * H + j
    zi, zf, zo, zu = load_gates(Z + row * 4 * H + j, inside, H)
    c = load(CARRIES + after * H + j, inside)
    c_before = load(CARRIES + before * H + j, inside & (step > 0))
    i, f, o, u = zi, zf, zo, zu
    if NORM:
        gi, gf, go, gu = load_gates(GAIN + at, inside, H)
        mean, scale = tl.load(MOMENTS + row * 4), tl.load(MOMENTS + row * 4 + 1)
        zi, zf, zo, zu = (zi - mean) * scale, (zf - mean) * scale, (zo - mean) * scale, (zu - mean) * scale
        i, f, o, u = zi * gi, zf * gf, zo * go, zu * gu
        carry_gain, carry_scale = load(CARRY_GAIN + d * H + j, inside), tl.load(MOMENTS + row * 4 + 3)
        normed = (c - tl.load(MOMENTS + row * 4 + 2)) * carry_scale
        c = normed * carry_gain + load(CARRY_BIAS + d * H + j, inside)
    bi, bf, bo, bu = load_gates(BIAS + at, inside, H)
    i, f, o = quick_sigmoid(i + bi, Z), quick_sigmoid(f + bf, Z), quick_sigmoid(o + bo, Z)
    u, squashed = quick_tanh(u + bu, Z), quick_tanh(c, Z)
    by_gate = here + 3 * d * B  # its first row in a (D, 4, B) scratch
    dh = load(DOUTPUTS + row * R + j, inside) + sum_parts(DOUTPUT + by_gate * R + j, B * R, inside, 4)
    dh = tl.where(live, dh, 0.0)
    dc = tl.where(live, load(DCARRY + here * H + j, inside & (step < T - 1)), 0.0)
    dread = dh * o * (1 - squashed * squashed)
    if NORM:
        tl.store(DNORMED + row * 5 * H + 4 * H + j, dread, inside)
        dread = norm_backward(dread * carry_gain, normed, carry_scale, H)
    dc += dread
    tl.store(DCARRY + here * H + j, dc * f, inside)
    di, df = dc * u * i * (1 - i), dc * c_before * f * (1 - f)
    do, du = dh * squashed * o * (1 - o), dc * i * (1 - u * u)
    if NORM:
        store_gates(DNORMED + row * 5 * H + j, di, df, do, du, inside, H)
        di, df, do, du = di * gi, df * gf, do * go, du * gu
        total, along = sum_both(di + df + do + du, di * zi + df * zf + do * zo + du * zu)
        total, along = total / (4 * H), along / (4 * H)
        di, df = scale * (di - total - zi * along), scale * (df - total - zf * along)
        do, du = scale * (do - total - zo * along), scale * (du - total - zu * along)
    store_gates(DZ + row * 4 * H + j, di, df, do, du, inside, H)
    store_gates(DZ_STEP + by_gate * H + j, di, df, do, du, inside, B * H)


class LstmTape(Tape):
    normed_gates = 4
    parts = 4  # a product for each gate: four shallow ones fill the chip, where one deep one does not

    def __init__(
        self, cell: CellWeights, weights: Weights, x: Tensor, lengths: Tensor | None, initial: Tensor | None
    ) -> None:
        super().__init__(cell, weights, x, lengths, initial)
        self.product, self.moments = self.scratch(4 * self.width), self.record(4, dtype=torch.float32)
        self.carries = self.record(self.width, extra=1, dtype=torch.float32)
        self.normalised = cell.norms[0].gain is not None
        self.norms = (*cell.norms[0], *cell.norms[-1])
        self.grid = (self.rows, self.directions)
        self.options = {"D": self.directions, "R": self.feedback, "NORM": self.normalised}
        self.options |= row_options(self.width)

    def forward(self, step: int) -> None:
        if self.has_past(step):
            torch.bmm(self.output, self.operands[0].mT, out=self.product)
        lstm_forward[self.grid](
            self.z, self.product, self.carries, self.outputs, self.output, self.moments, *self.norms,
            self.lengths, step, self.has_past(step), self.steps, self.rows, **self.options,
        )  # fmt: skip

    def begin_backward(self, doutputs: Tensor) -> None:
        super().begin_backward(doutputs)
        self.dz_step = self.scratch(4 * self.width).view(-1, self.rows, self.width)
        self.dnormed = self.record(5 * self.width) if self.normalised else self.dz

    def backward(self, step: int) -> None:
        lstm_backward[self.grid](
            self.z, self.carries, self.moments, self.doutputs, self.doutput, self.dcarry,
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
                self.cell.norms[1], self.carries[1:], self.dnormed[..., gates:], self.moments[..., 2:]
            )
