"""The GPU backend."""

from functools import partial
from typing import Any

from torch import Tensor, nn

from nmt.backends.accelerator import Accelerator, replace
from nmt.backends.triton.attention import FusedAttentionLoop
from nmt.backends.triton.embedding import Embed
from nmt.backends.triton.gru import GruLoop
from nmt.backends.triton.loss import replace_by_gradient
from nmt.backends.triton.lstm import LstmLoop
from nmt.backends.triton.norm import FusedLayerNorm
from nmt.backends.triton.optimizer import fused_step
from nmt.model.cells import GruCell, LstmCell
from nmt.model.embedding import Embedding
from nmt.model.layers import LayerNorm
from nmt.model.loss import Objective


class TritonAccelerator(Accelerator):
    loops = {LstmCell: LstmLoop, GruCell: GruLoop}
    attention_loop = FusedAttentionLoop

    def speed_up(self, module: nn.Module) -> None:
        super().speed_up(module)
        if isinstance(module, LayerNorm):
            replace(module, "forward", lambda norm, x: FusedLayerNorm.apply(x, norm.gain, norm.bias))
        elif isinstance(module, Embedding):
            replace(module, "embed", self.embed)

    def fuse(self, optimizer: Any) -> bool:
        totals = optimizer.named_state()["totals"]
        replace(optimizer, "step", partial(fused_step, shadow=self.weights.flat_shadow, totals=totals))
        return True

    def embed(self, embedding: Embedding, ids: Tensor, start: int, keep: Tensor | None) -> Tensor:
        return Embed.apply(ids, embedding.weight, embedding.position_scale, start, keep, self.weights.dtype)

    def replace_by_gradient(self, logits: Tensor, gold: Tensor, objective: Objective) -> Tensor:
        return replace_by_gradient(logits, gold, objective.smoothing, objective.rdrop)
