"""The whole optimiser step in one pass over the flat buffers."""

from typing import Any

import torch
import triton
import triton.language as tl

from nmt.backends.triton.common import FUSING

TILE = 1024


@triton.jit
def gradient_norm(SQUARED_NORM: tl.tensor, LOSS: tl.tensor, scale: tl.tensor) -> tl.tensor:
    """Infinite or NaN if the gradient or the loss is not finite."""
    norm = tl.sqrt_rn(tl.load(SQUARED_NORM)) * scale
    return tl.where(tl.abs(tl.load(LOSS)) < float("inf"), norm, float("inf"))


@triton.jit
def apply_gradient(
    WEIGHTS: tl.tensor, GRADIENT: tl.tensor, SQUARE: tl.tensor, MOMENTUM: tl.tensor, AVERAGE: tl.tensor,
    SHADOW: tl.tensor, SQUARED_NORM: tl.tensor, LOSS: tl.tensor, RATE: tl.tensor, APPLIED: tl.tensor,
    size: tl.tensor, decayed: tl.tensor,
    scale: tl.tensor, clip_norm: tl.tensor, clip_value: tl.tensor, rho: tl.tensor, beta: tl.tensor,
    weight_decay: tl.tensor, averaging: tl.tensor, epsilon: tl.tensor, ADAM: tl.constexpr, TILE: tl.constexpr,
) -> None:  # fmt: skip
    """Clips, steps, averages, rounds to the shadow and clears the gradient."""
    j = tl.program_id(0).to(tl.int64) * TILE + tl.arange(0, TILE)
    inside, norm = j < size, gradient_norm(SQUARED_NORM, LOSS, scale)
    g = tl.load(GRADIENT + j, inside, 0.0)
    if norm < float("inf"):  # false for NaN too
        count = tl.load(APPLIED).to(tl.float32) + 1
        g *= scale * tl.minimum(clip_norm, norm + 1e-6) / (norm + 1e-6)
        g = tl.minimum(tl.maximum(g, -clip_value), clip_value)
        square = rho * tl.load(SQUARE + j, inside, 0.0) + (1 - rho) * g * g
        root = tl.sqrt(square / (1 - tl.exp(count * tl.log(rho)))) + epsilon
        momentum = beta * tl.load(MOMENTUM + j, inside, 0.0)
        if ADAM:
            momentum += (1 - beta) * g
            step = momentum / (1 - tl.exp(count * tl.log(tl.maximum(beta, 1e-30)))) / root
        else:
            momentum += (1 - beta) * g / root
            step = momentum
        weights, average = tl.load(WEIGHTS + j, inside, 0.0), tl.load(AVERAGE + j, inside, 0.0)
        weights -= tl.load(RATE) * (step + tl.where(j < decayed, weight_decay, 0.0) * weights)
        tl.store(WEIGHTS + j, weights, inside)
        tl.store(SQUARE + j, square, inside)
        tl.store(MOMENTUM + j, momentum, inside)
        tl.store(AVERAGE + j, average + tl.maximum(averaging, 9 / (9 + count)) * (weights - average), inside)
        if SHADOW is not None:
            tl.store(SHADOW + j, weights, inside)
    tl.debug_barrier()  # nothing else orders this store after the other warps' loads
    tl.store(GRADIENT + j, 0.0, inside)


@triton.jit
def add_to_totals(TOTALS: tl.tensor, SQUARED_NORM: tl.tensor, LOSS: tl.tensor, scale: tl.tensor) -> None:
    """TOTALS has the fields of `Totals`. Clears the loss."""
    field, loss, norm = tl.arange(0, 4), tl.load(LOSS), gradient_norm(SQUARED_NORM, LOSS, scale)
    applied = tl.where(field == 0, loss, tl.where(field == 1, norm, tl.where(field == 2, 1.0, 0.0)))
    added = tl.where(norm < float("inf"), applied, tl.where(field == 3, 1.0, 0.0))
    tl.store(TOTALS + field, tl.load(TOTALS + field) + added.to(tl.float64))
    tl.debug_barrier()
    tl.store(LOSS, 0.0)


def fused_step(optimizer: Any, shadow: torch.Tensor | None, totals: torch.Tensor) -> None:
    """`Optimizer.step`."""
    norm = optimizer.gradient.dot(optimizer.gradient), optimizer.loss
    config, size, unlimited = optimizer.config, len(optimizer.weights), torch.finfo(torch.float32).max / 2
    apply_gradient[(triton.cdiv(size, TILE),)](
        optimizer.weights, optimizer.gradient, optimizer.square, optimizer.momentum, optimizer.average,
        shadow, *norm, optimizer.rate, optimizer.applied, size, optimizer.decayed, optimizer.scale,
        config.clip_norm or unlimited, config.clip_value or unlimited, config.rho, config.momentum,
        config.weight_decay, 1 - config.average, optimizer.epsilon, ADAM=config.name == "adam", TILE=TILE,
        num_warps=8, **FUSING,
    )  # fmt: skip
    add_to_totals[(1,)](totals, *norm, optimizer.scale, num_warps=1, **FUSING)
