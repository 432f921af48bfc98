"""The decoder's step for R hypotheses, K to a sentence. One program serves one row.

INPUTS (layers + 1, R, 3H) holds what each layer's one matmul reads: [input, context, h]. A layer writes
its output straight into the next one's input, and the last entry is what the output projection reads.
"""

import triton
import triton.language as tl

from nmt.backends.triton.common import EPSILON, affine, load, moments, only_if, quick_tanh, tanh
from nmt.backends.triton.embedding import sinusoid
from nmt.backends.triton.lstm import gate_moments, load_gates


@triton.jit(do_not_specialize=["R", "K"])
def continue_rows(
    TOKENS: tl.tensor, PARENTS: tl.tensor, STEPS: tl.tensor, TABLE: tl.tensor, POSITION_SCALE: tl.tensor,
    OUTPUTS: tl.tensor, CELL_STATES: tl.tensor, INPUTS: tl.tensor, OLD_STATES: tl.tensor,
    R: tl.tensor, K: tl.tensor, LAYERS: tl.constexpr, H: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    """Embeds each row's last piece, and fetches its parent's context and states."""
    row, j = tl.program_id(0).to(tl.int64), tl.arange(0, BLOCK)
    parent, inside = tl.load(PARENTS + row).to(tl.int64), j < H
    x = load(TABLE + tl.load(TOKENS + row).to(tl.int64) * H + j, inside) * H**0.5
    x += tl.load(POSITION_SCALE) * sinusoid(tl.load(STEPS + row // K), j, H)
    tl.store(INPUTS + row * 3 * H + j, x, inside)
    context = load(INPUTS + (LAYERS * R + parent) * 3 * H + H + j, inside)
    tl.store(INPUTS + row * 3 * H + H + j, context, inside)
    for layer in tl.static_range(LAYERS):
        old, new = layer * R + parent, layer * R + row
        tl.store(INPUTS + new * 3 * H + 2 * H + j, load(OUTPUTS + old * H + j, inside), inside)
        tl.store(OLD_STATES + new * H + j, load(CELL_STATES + old * H + j, inside), inside)


@triton.jit
def emit(
    h: tl.tensor, OUTPUT: tl.tensor, INPUT: tl.tensor, NEXT_INPUT: tl.tensor, residual: tl.tensor,
    row: tl.tensor, j: tl.tensor, H: tl.constexpr,
) -> None:  # fmt: skip
    tl.store(OUTPUT + row * H + j, h, j < H)
    below = load(INPUT + row * 3 * H + j, only_if(residual != 0, j < H))
    tl.store(NEXT_INPUT + row * 3 * H + j, h + below, j < H)


@triton.jit(do_not_specialize=["residual"])
def lstm_step(
    Z: tl.tensor, GAIN: tl.tensor, BIAS: tl.tensor, STATE_GAIN: tl.tensor, STATE_BIAS: tl.tensor,
    OLD_STATE: tl.tensor, CELL_STATE: tl.tensor, OUTPUT: tl.tensor, INPUT: tl.tensor, NEXT_INPUT: tl.tensor,
    residual: tl.tensor, H: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    row, j = tl.program_id(0).to(tl.int64), tl.arange(0, BLOCK)
    inside = j < H
    i, f, o, u = load_gates(Z + row * 4 * H + j, inside, H)
    if GAIN is not None:
        mean, scale = gate_moments(i, f, o, u, inside, H)
        i, f, o, u = (i - mean) * scale, (f - mean) * scale, (o - mean) * scale, (u - mean) * scale
    i = tl.sigmoid(affine(i, GAIN, BIAS, j, inside))
    f = tl.sigmoid(affine(f, GAIN, BIAS, H + j, inside))
    o = tl.sigmoid(affine(o, GAIN, BIAS, 2 * H + j, inside))
    u = tanh(affine(u, GAIN, BIAS, 3 * H + j, inside))
    c = tl.where(inside, f * load(OLD_STATE + row * H + j, inside) + i * u, 0.0)
    tl.store(CELL_STATE + row * H + j, c, inside)
    if GAIN is not None:
        mean, scale = moments(c, inside, H)
        c = affine((c - mean) * scale, STATE_GAIN, STATE_BIAS, j, inside)
    emit(o * tanh(c), OUTPUT, INPUT, NEXT_INPUT, residual, row, j, H)


@triton.jit
def gru_gates(
    Z: tl.tensor, GAIN: tl.tensor, BIAS: tl.tensor, OLD_STATE: tl.tensor, UPDATE: tl.tensor,
    INPUT: tl.tensor, H: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    """Puts r∘h in the place of h, for the candidate's matmul, and keeps the update gate."""
    row, j = tl.program_id(0).to(tl.int64), tl.arange(0, BLOCK)
    inside = j < H
    r, u = load(Z + row * 2 * H + j, inside), load(Z + row * 2 * H + H + j, inside)
    if GAIN is not None:
        mean = tl.sum(r + u) / (2 * H)
        r, u = r - mean, u - mean
        scale = tl.rsqrt(tl.sum(tl.where(inside, r * r + u * u, 0.0)) / (2 * H) + EPSILON)
        r, u = r * scale, u * scale
    reset = tl.sigmoid(affine(r, GAIN, BIAS, j, inside)) * load(OLD_STATE + row * H + j, inside)
    tl.store(INPUT + row * 3 * H + 2 * H + j, reset, inside)
    tl.store(UPDATE + row * H + j, tl.sigmoid(affine(u, GAIN, BIAS, H + j, inside)), inside)


@triton.jit(do_not_specialize=["residual"])
def tanh_step(
    Z: tl.tensor, GAIN: tl.tensor, BIAS: tl.tensor, UPDATE: tl.tensor,
    OLD_STATE: tl.tensor, CELL_STATE: tl.tensor, OUTPUT: tl.tensor, INPUT: tl.tensor, NEXT_INPUT: tl.tensor,
    residual: tl.tensor, H: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    """The tanh RNN or, given an UPDATE gate, the second half of the GRU."""
    row, j = tl.program_id(0).to(tl.int64), tl.arange(0, BLOCK)
    inside = j < H
    z = load(Z + row * H + j, inside)
    if GAIN is not None:
        mean, scale = moments(z, inside, H)
        z = (z - mean) * scale
    h = tanh(affine(z, GAIN, BIAS, j, inside))
    if UPDATE is not None:
        u = load(UPDATE + row * H + j, inside)
        h = u * load(OLD_STATE + row * H + j, inside) + (1 - u) * h
        tl.store(CELL_STATE + row * H + j, h, inside)
    emit(h, OUTPUT, INPUT, NEXT_INPUT, residual, row, j, H)


@triton.jit(do_not_specialize=["B", "K", "S"])
def attend_step(
    QUERIES: tl.tensor, KEYS: tl.tensor, VALUES: tl.tensor, LENGTHS: tl.tensor, VECTOR: tl.tensor,
    COVERAGE_VECTOR: tl.tensor, COVERAGE: tl.tensor, TOTALS: tl.tensor, PARENTS: tl.tensor, STEPS: tl.tensor,
    INPUTS: tl.tensor, B: tl.tensor, K: tl.tensor, S: tl.tensor,
    LAYERS: tl.constexpr, H: tl.constexpr, N: tl.constexpr, BLOCK: tl.constexpr, TILE: tl.constexpr,
) -> None:  # fmt: skip
    """One head of one row reads its sentence's KEYS and VALUES (S, B, H), a tile at a time.

    COVERAGE (3, R, N, S) has the sums before even steps, those before odd steps, and this step's scores.
    """
    row, head = tl.program_id(0).to(tl.int64), tl.program_id(1)
    if tl.load(TOTALS + row) > float("-inf"):
        b, rows = row // K, B * K
        length = tl.load(LENGTHS + b)
        inside, j = tl.arange(0, BLOCK) < H // N, head * (H // N) + tl.arange(0, BLOCK)
        query = load(QUERIES + row * H + j, inside)
        if COVERAGE is not None:
            parity = tl.load(STEPS + b) % 2
            before = COVERAGE + ((parity * rows + tl.load(PARENTS + row)).to(tl.int64) * N + head) * S
            after = COVERAGE + (((1 - parity) * rows + row) * N + head) * S
            scores = COVERAGE + ((2 * rows + row) * N + head) * S
        peak, total = tl.full((), -1e30, tl.float32), tl.zeros((), tl.float32)
        context = tl.zeros((BLOCK,), tl.float32)
        start = 0
        while start < length:
            s = start + tl.arange(0, TILE)
            tile, real = (s[:, None] * B + b) * H + j[None, :], (s < length)[:, None] & inside[None, :]
            keys, values = load(KEYS + tile, real), load(VALUES + tile, real)
            if COVERAGE is not None:
                keys += load(before + s, s < length)[:, None] * load(COVERAGE_VECTOR + j, inside)[None, :]
            if VECTOR is not None:
                score = tl.sum(quick_tanh(keys + query[None, :], KEYS) * load(VECTOR + j, inside)[None, :], 1)
            else:
                score = tl.sum(keys * query[None, :], 1) * (H // N) ** -0.5
            score = tl.where(s < length, score, -1e30)
            if COVERAGE is not None:
                tl.store(scores + s, score, s < length)
            new_peak = tl.maximum(peak, tl.max(score))
            shrink, weight = tl.exp(peak - new_peak), tl.exp(score - new_peak)
            context = context * shrink + tl.sum(weight[:, None] * values, 0)
            peak, total = new_peak, total * shrink + tl.sum(weight)
            start += TILE
        for layer in tl.static_range(1, LAYERS + 1):
            tl.store(INPUTS + (layer * rows + row) * 3 * H + H + j, context / total, inside)
        if COVERAGE is not None:
            tl.debug_barrier()
            start = 0
            while start < length:
                at = start + tl.arange(0, TILE)
                attended = tl.exp(tl.load(scores + at, at < length, -1e30) - peak) / total
                tl.store(after + at, load(before + at, at < length) + attended, at < length)
                start += TILE
