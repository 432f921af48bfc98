"""The CPU backend. Its aim is to leave little but matmuls."""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from nmt.backends.accelerator import Accelerator, replace
from nmt.backends.cpu.attention import CpuAttentionLoop
from nmt.backends.cpu.layers import drop_out, normalise
from nmt.backends.cpu.loss import replace_by_gradient
from nmt.backends.cpu.lstm import CpuLstmLoop
from nmt.backends.cpu.optimizer import native_apply
from nmt.backends.cpu.weights import NativeWeights, beats_torch
from nmt.backends.native.library import Library, load_library, why_no_library
from nmt.model.cells import LstmCell
from nmt.model.layers import Dropout, LayerNorm
from nmt.model.loss import Objective
from nmt.text.special import PAD


def cpu_accelerator() -> tuple[type[Accelerator], str]:
    """The best that this machine has, and its name for the log."""
    if library := load_library():
        return NativeAccelerator, f"native kernels ({library.instruction_set})"
    return CpuAccelerator, f"unfused time loops ({why_no_library()})"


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

    def new_weights(self, dtype: torch.dtype) -> NativeWeights:
        library = load_library()
        assert library
        self.library = library
        return NativeWeights(dtype, library, beats_torch(library, dtype))

    def speed_up(self, module: nn.Module) -> None:
        super().speed_up(module)
        if isinstance(module, LayerNorm):
            replace(module, "forward", partial(normalise, self.library))

    def speed_up_optimizer(self, optimizer: Any) -> None:
        super().speed_up_optimizer(optimizer)
        if self.fuses(optimizer):
            replace(optimizer, "apply", partial(native_apply, self.library, self.weights.flat_shadow))

    def fuses(self, optimizer: object) -> bool:
        return optimizer not in self.changed

    def replace_by_gradient(self, logits: Tensor, gold: Tensor, objective: Objective) -> Tensor:
        return replace_by_gradient(self.library, logits, gold, objective)
