"""The GPU backend. Importing it imports Triton."""

from torch import Tensor

from nmt.backends.accelerator import FastOps
from nmt.backends.triton.attention import FusedAttentionLoop
from nmt.backends.triton.embedding import Embed
from nmt.backends.triton.gru import GruLoop
from nmt.backends.triton.loss import replace_by_gradient
from nmt.backends.triton.lstm import LstmLoop
from nmt.backends.triton.norm import LayerNorm
from nmt.model.cells import GruCell, LstmCell
from nmt.model.loss import Objective
from nmt.text.special import PAD


class TritonOps(FastOps):
    loops = {LstmCell: LstmLoop, GruCell: GruLoop}
    attention_tape = FusedAttentionLoop

    def norm(self, x: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
        return LayerNorm.apply(x, gain, bias)

    def embed(
        self, ids: Tensor, table: Tensor, position_scale: Tensor, start: int, keep: Tensor | None
    ) -> Tensor:
        return Embed.apply(ids, table, position_scale, start, keep, self.weights.dtype)

    def replace_by_gradient(self, logits: Tensor, gold: Tensor, objective: Objective) -> Tensor:
        return replace_by_gradient(logits, gold, objective.smoothing, objective.rdrop, PAD)
