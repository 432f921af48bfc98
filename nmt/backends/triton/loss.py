"""The loss and its gradient in two passes over each row of logits, which the gradient then replaces."""

import triton
import triton.language as tl
from torch import Tensor

from nmt.backends.triton.common import FUSING, empty_fp32
from nmt.text.special import PAD

LARGEST_TILE = 4096


@triton.jit
def load_logits(ROW: tl.tensor, j: tl.tensor, V: tl.constexpr) -> tl.tensor:
    return tl.where(j < V, tl.load(ROW + j, j < V, 0.0).to(tl.float32), -1e30)


@triton.jit
def summarise(
    ROW: tl.tensor, OTHER: tl.tensor, gold: tl.tensor, smoothing: tl.tensor,
    V: tl.constexpr, TILE: tl.constexpr, PAIRED: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:  # fmt: skip
    """A row's log-normaliser, its cross-entropy, and its expected lead over the OTHER row's logits."""
    peak, total = tl.full((), -1e30, tl.float32), tl.zeros((), tl.float32)
    summed, lead = tl.zeros((), tl.float32), tl.zeros((), tl.float32)
    gold_logit = tl.load(ROW + gold).to(tl.float32)
    for start in range(0, V, TILE):
        j = start + tl.arange(0, TILE)
        x = load_logits(ROW, j, V)
        new_peak = tl.maximum(peak, tl.max(x))
        shrink, weight = tl.exp(peak - new_peak), tl.exp(x - new_peak)
        peak, total = new_peak, total * shrink + tl.sum(weight)
        summed += tl.sum(tl.where(j < V, x, 0.0))
        if PAIRED:
            lead = lead * shrink + tl.sum(weight * (x - load_logits(OTHER, j, V)))
    normaliser = peak + tl.log(total)
    return normaliser, normaliser - (1 - smoothing) * gold_logit - smoothing / V * summed, lead / total


@triton.jit(do_not_specialize_on_alignment=["GOLD"])
def cross_entropy(
    LOGITS: tl.tensor, GOLD: tl.tensor, LOSSES: tl.tensor, stride: tl.tensor,
    smoothing: tl.tensor, rdrop: tl.tensor,
    V: tl.constexpr, TILE: tl.constexpr, PAIRED: tl.constexpr, PAD: tl.constexpr,
) -> None:  # fmt: skip
    """One program for each token: one row, or with R-Drop two that follow each other."""
    row = tl.program_id(0).to(tl.int64) * (2 if PAIRED else 1)
    first, gold = LOGITS + row * stride, tl.load(GOLD + row).to(tl.int32)
    second = first + stride
    if gold == PAD:
        tl.store(LOSSES + tl.program_id(0), 0.0)
        for start in range(0, V, TILE):
            j = start + tl.arange(0, TILE)
            tl.store(first + j, 0.0, j < V)
            if PAIRED:
                tl.store(second + j, 0.0, j < V)
    else:
        normaliser, loss, lead = summarise(first, second, gold, smoothing, V, TILE, PAIRED)
        if PAIRED:
            other_normaliser, other_loss, other_lead = summarise(
                second, first, gold, smoothing, V, TILE, PAIRED
            )
            loss = (loss + other_loss) / 2 + rdrop / 4 * (lead + other_lead)  # the leads add up to both KLs
        tl.store(LOSSES + tl.program_id(0), loss)
        for start in range(0, V, TILE):
            j = start + tl.arange(0, TILE)
            x = load_logits(first, j, V)
            wanted = tl.where(j == gold, 1 - smoothing + smoothing / V, smoothing / V)
            p = tl.exp(x - normaliser)
            if PAIRED:
                y = load_logits(second, j, V)
                q = tl.exp(y - other_normaliser)
                tl.store(first + j, (p - wanted) / 2 + rdrop / 4 * (p * (x - y - lead) + p - q), j < V)
                tl.store(second + j, (q - wanted) / 2 + rdrop / 4 * (q * (y - x - other_lead) + q - p), j < V)
            else:
                tl.store(first + j, p - wanted, j < V)


def replace_by_gradient(logits: Tensor, gold: Tensor, smoothing: float, rdrop: float) -> Tensor:
    """Returns the summed loss of logits (N, V) against gold (N,), and leaves its gradient in `logits`."""
    rows, pieces = logits.shape
    losses = empty_fp32(logits, rows // 2 if rdrop else rows)
    tile = min(max(triton.next_power_of_2(pieces), 256), LARGEST_TILE)
    cross_entropy[(len(losses),)](
        logits, gold, losses, logits.stride(0), float(smoothing), float(rdrop),
        V=pieces, TILE=tile, PAIRED=bool(rdrop), PAD=PAD, num_warps=4, **FUSING,
    )  # fmt: skip
    return losses.sum()
