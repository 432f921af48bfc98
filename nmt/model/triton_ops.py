"""The GPU backend. Importing it imports Triton."""

from torch import Tensor

from nmt.data.special import PAD
from nmt.kernels.attention import FusedAttentionTape
from nmt.kernels.embedding import Embed
from nmt.kernels.gru import GruTape
from nmt.kernels.loss import replace_by_gradient
from nmt.kernels.lstm import LstmTape
from nmt.kernels.norm import LayerNorm
from nmt.model.cells import GruCell, LstmCell
from nmt.model.fast_ops import FastOps
from nmt.model.loss import Objective


class TritonOps(FastOps):
    tapes = {LstmCell: LstmTape, GruCell: GruTape}
    attention_tape = FusedAttentionTape

    def norm(self, x: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
        return LayerNorm.apply(x, gain, bias)

    def embed(
        self, ids: Tensor, table: Tensor, position_scale: Tensor, start: int, keep: Tensor | None
    ) -> Tensor:
        return Embed.apply(ids, table, position_scale, start, keep, self.weights.dtype)

    def replace_by_gradient(self, logits: Tensor, gold: Tensor, objective: Objective) -> Tensor:
        return replace_by_gradient(logits, gold, objective.smoothing, objective.rdrop, PAD)
