"""The optimiser's step for a CPU, in one pass over the flat buffers."""

import math
from typing import Any

from torch import Tensor

from nmt.backends.cpu.kernels import Arguments, parts_for
from nmt.backends.native.library import Library


def native_apply(library: Library, shadow: Tensor | None, optimizer: Any, norm: Tensor) -> None:
    """`Optimizer.apply`. It also keeps the bf16 `shadow` of the weights current."""
    if not math.isfinite(norm.item()):
        optimizer.gradient.zero_()
        return
    config, size = optimizer.config, len(optimizer.weights)
    count, rate = optimizer.applied.item() + 1, optimizer.rate.item()
    clipping = min(config.clip_norm / (norm.item() + 1e-6), 1) if config.clip_norm else 1
    Arguments(
        library, "Optimizer", parts=parts_for(size), bf16=True, size=size, decayed=optimizer.decayed,
        adam=config.name == "adam", scale=optimizer.scale * clipping, rate=rate,
        clip_value=config.clip_value or math.inf, decay=1 - rate * config.weight_decay,
        epsilon=optimizer.epsilon, square_share=1 - config.rho, momentum_share=1 - config.momentum,
        average_share=max(9 / (9 + count), 1 - config.average),
        square_correction=1 / (1 - config.rho**count), momentum_correction=1 / (1 - config.momentum**count),
        weights=optimizer.weights, gradient=optimizer.gradient, square=optimizer.square,
        momentum=optimizer.momentum, average=optimizer.average, shadow=shadow,
    ).run("apply_gradient")  # fmt: skip
