"""The beam's step, from logits to the next hypotheses, with nothing read back to the host.

Row b·K + k is slot k of sentence b. A slot whose total is minus infinity is empty.
"""

import triton
import triton.language as tl

from nmt.backends.triton.common import only_if

NOTHING = tl.constexpr(float("-inf"))


@triton.jit
def screen_tiles(
    LOGITS: tl.tensor, TOTALS: tl.tensor, STEPS: tl.tensor, CAPS: tl.tensor,
    PEAKS: tl.tensor, MASSES: tl.tensor, BEST: tl.tensor, PIECES: tl.tensor,
    STRIDE: tl.constexpr, V: tl.constexpr, EOS: tl.constexpr, K: tl.constexpr,
    TILES: tl.constexpr, TILE: tl.constexpr,
) -> None:  # fmt: skip
    """For one tile of one row: its share of the softmax's sum, and its K best pieces that are allowed."""
    row, tile = tl.program_id(0).to(tl.int64), tl.program_id(1)
    if tl.load(TOTALS + row) > NOTHING:
        piece, at = tile * TILE + tl.arange(0, TILE), row * TILES + tile
        x = tl.where(piece < V, tl.load(LOGITS + row * STRIDE + piece, piece < STRIDE, 0.0), NOTHING)
        peak = tl.max(x)
        tl.store(PEAKS + at, peak)
        tl.store(MASSES + at, tl.sum(tl.exp(x - peak)))

        step = tl.load(STEPS + row // K)
        free = only_if(step < tl.load(CAPS + row // K), piece > EOS)
        x = tl.where(free | only_if(step > 0, piece == EOS), x, NOTHING)
        for rank in range(K):
            value = tl.max(x)
            best = tl.min(tl.where(x == value, piece, V))
            tl.store(BEST + at * K + rank, value)
            tl.store(PIECES + at * K + rank, best)
            x = tl.where(piece == best, NOTHING, x)


@triton.jit(do_not_specialize=["R"])
def merge_beams(
    PEAKS: tl.tensor, MASSES: tl.tensor, BEST: tl.tensor, PIECES: tl.tensor,
    TOKENS: tl.tensor, PARENTS: tl.tensor, TOTALS: tl.tensor, HISTORY: tl.tensor,
    STEPS: tl.tensor, CAPS: tl.tensor, ROOMS: tl.tensor, TO_BEAT: tl.tensor, SETTINGS: tl.tensor,
    R: tl.tensor, EOS: tl.constexpr, K: tl.constexpr, TILES: tl.constexpr,
    K_BLOCK: tl.constexpr, TILES_BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    """Keeps one sentence's best extensions that it has room for, and decides whether it goes on.

    HISTORY (T, 3, R) gets each slot's piece, its parent and the bits of its total. SETTINGS has the length
    penalty, and whether only the best translation is wanted.
    """
    b = tl.program_id(0)
    room = tl.load(ROOMS + b)
    if room > 0:
        slot, step, to_beat = tl.arange(0, K_BLOCK), tl.load(STEPS + b), tl.load(TO_BEAT + b)
        rows = b * K + slot
        totals = tl.load(TOTALS + rows, slot < K, NOTHING)
        alive = totals > NOTHING

        tile = tl.arange(0, TILES_BLOCK)[None, :]
        at, real = rows[:, None] * TILES + tile, alive[:, None] & (tile < TILES)
        peaks = tl.load(PEAKS + at, real, -1e30)
        peak = tl.max(peaks, 1)
        mass = tl.sum(tl.load(MASSES + at, real, 0.0) * tl.exp(peaks - peak[:, None]), 1)
        normaliser = tl.where(alive, peak + tl.log(tl.where(alive, mass, 1.0)), 0.0)

        column = tl.arange(0, TILES_BLOCK * K_BLOCK)[None, :]
        index = rows[:, None] * (TILES * K) + column
        logits = tl.load(BEST + index, alive[:, None] & (column < TILES * K), NOTHING)
        scores = totals[:, None] + (logits - normaliser[:, None])
        scores = tl.where(scores > NOTHING, scores, NOTHING)  # also drops what is not a number
        new_totals, origins = tl.full((K_BLOCK,), NOTHING, tl.float32), tl.zeros((K_BLOCK,), tl.int32)
        for rank in range(K):
            top = tl.max(tl.max(scores, 1), 0)
            origin = tl.min(tl.min(tl.where(scores == top, index, R * (TILES * K)), 1), 0)
            scores = tl.where(index == origin, NOTHING, scores)
            new_totals = tl.where(slot == rank, top, new_totals)
            origins = tl.where(slot == rank, origin, origins)

        chosen = (slot < room) & (new_totals > NOTHING)
        tokens = tl.load(PIECES + origins, chosen, 0)
        parents = tl.where(chosen, origins // (TILES * K), b * K)
        ended = chosen & (tokens == EOS)
        live = tl.where(chosen & (tokens != EOS), new_totals, NOTHING)

        penalty, only_best = tl.load(SETTINGS), tl.load(SETTINGS + 1)
        finished = tl.max(tl.where(ended, new_totals, NOTHING)) * tl.exp(-penalty * tl.log(step + 1.0))
        to_beat = tl.where(only_best > 0, tl.maximum(to_beat, finished), to_beat)
        undecided = tl.max(live) * tl.exp(-penalty * tl.log(tl.load(CAPS + b) + 1.0)) > to_beat

        tl.debug_barrier()  # every warp has read what is now overwritten
        record = HISTORY + step.to(tl.int64) * 3 * R + rows
        tl.store(record, tokens, slot < K)
        tl.store(record + R, parents, slot < K)
        tl.store(record + 2 * R, new_totals.to(tl.int32, bitcast=True), slot < K)
        tl.store(TOKENS + rows, tokens, slot < K)
        tl.store(PARENTS + rows, parents, slot < K)
        tl.store(TOTALS + rows, tl.where(undecided, live, NOTHING), slot < K)
        tl.store(ROOMS + b, tl.where(undecided, room - tl.sum(ended.to(tl.int32)), 0))
        tl.store(TO_BEAT + b, to_beat)
        tl.store(STEPS + b, step + 1)
