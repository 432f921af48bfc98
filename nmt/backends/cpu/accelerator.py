"""The CPU backend. Its aim is to leave little but matmuls."""

import math
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from nmt.backends.accelerator import Accelerator, replace
from nmt.backends.cpu.attention import CpuAttentionLoop
from nmt.backends.cpu.kernels import Arguments, check_range, is_bf16, parts_for
from nmt.backends.cpu.layers import drop_out, normalise
from nmt.backends.cpu.lstm import CpuLstmLoop
from nmt.backends.cpu.weights import NativeWeights, beats_torch
from nmt.backends.cpu.whole_pass import WholePass, suits
from nmt.backends.native.library import Library, load_library
from nmt.model.cells import LstmCell
from nmt.model.layers import Dropout, LayerNorm
from nmt.model.loss import Objective
from nmt.text.special import PAD


class CpuAccelerator(Accelerator):
    """What needs no native library."""

    logits_at_once = 2**21  # they stay in cache
    library: Library | None = None

    def speed_up(self, module: nn.Module) -> None:
        super().speed_up(module)
        if isinstance(module, Dropout):
            replace(module, "forward", partial(drop_out, self.library))

    def backpropagate_in_chunks(
        self, states: Tensor, table: Tensor, gold: Tensor, objective: Objective
    ) -> Tensor:
        real = (gold != PAD).nonzero()[:, 0]
        return super().backpropagate_in_chunks(states.index_select(0, real), table, gold[real], objective)


class NativeAccelerator(CpuAccelerator):
    loops = {LstmCell: CpuLstmLoop}
    attention_loop = CpuAttentionLoop
    library: Library
    weights: NativeWeights

    def new_weights(self, dtype: torch.dtype) -> NativeWeights:
        library = load_library()
        assert library
        self.library = library
        return NativeWeights(dtype, library, beats_torch(library, dtype))

    def speed_up(self, module: nn.Module) -> None:
        super().speed_up(module)
        if isinstance(module, LayerNorm):
            replace(module, "forward", partial(normalise, self.library))

    def fuse(self, optimizer: Any) -> bool:
        replace(optimizer, "apply", partial(native_apply, self.library, self.weights.flat_shadow))
        return True

    def take_whole_passes(self, optimizer: Any) -> bool:
        if self.changed or not suits(self.network, self.weights):
            return False
        whole = WholePass(self.library, self.network, optimizer, self.weights.flat_shadow)
        self.network.backpropagate = whole.backpropagate  # type: ignore[method-assign]
        return True

    def replace_by_gradient(self, logits: Tensor, gold: Tensor, objective: Objective) -> Tensor:
        return replace_by_gradient(self.library, logits, gold, objective)


def replace_by_gradient(library: Library, logits: Tensor, gold: Tensor, objective: Objective) -> Tensor:
    """Returns the summed loss of logits (N, V), of which no row is padding, and leaves its gradient there."""
    (rows, pieces), stride, passes = logits.shape, logits.stride(0), 2 if objective.rdrop else 1
    if stride < pieces or logits.stride(1) != 1:
        raise ValueError("each row of logits must be contiguous")
    check_range("gold", gold, 0, pieces - 1)
    losses, parts = torch.empty(rows // passes), parts_for(logits.numel())
    Arguments(
        library, "Loss", parts=parts, bf16=is_bf16(logits), tokens=len(losses), pieces=pieces, passes=passes,
        stride=stride, smoothing=objective.smoothing, rdrop=objective.rdrop,
        logits=logits.as_strided((rows, stride), (stride, 1)), gold=gold, losses=losses,
        scratch=torch.empty(parts, passes, pieces),
    ).run("loss_and_gradient")  # fmt: skip
    return losses.sum()


def native_apply(library: Library, shadow: Tensor | None, optimizer: Any, norm: Tensor) -> None:
    """`Optimizer.apply`, in one pass. It also keeps the bf16 `shadow` of the weights current."""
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
