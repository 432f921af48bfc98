"""A pre-norm Transformer layer (Vaswani et al. 2017), for the top of the encoder."""

import torch.nn.functional as F
from torch import Tensor, nn

from nmt.config.schema import ModelConfig
from nmt.model.layers import Dropout, LayerNorm, Linear


class SelfAttentionLayer(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        width, self.heads = config.width, config.heads
        self.attention_norm = LayerNorm(width)
        self.project = Linear(config, width, 3 * width)
        self.merge = Linear(config, width, width)
        self.feed_forward_norm = LayerNorm(width)
        self.expand = Linear(config, width, 2 * width)
        self.contract = Linear(config, 2 * width, width)
        self.dropout = Dropout(config.dropout)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        """x (S, B, H) with mask (B, 1, 1, S) -> (S, B, H)."""
        projected = self.project(self.attention_norm(x)).unflatten(-1, (3, self.heads, -1))
        queries, keys, values = projected.permute(2, 1, 3, 0, 4)
        attended = F.scaled_dot_product_attention(queries, keys, values, mask)
        x = x + self.dropout(self.merge(attended.permute(2, 0, 1, 3).flatten(2)))
        return x + self.dropout(self.contract(self.expand(self.feed_forward_norm(x)).relu()))
