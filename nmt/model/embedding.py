"""From piece ids to the vectors that the first layers read."""

import torch
from torch import Tensor, nn

from nmt.config.schema import ModelConfig
from nmt.model.layers import Dropout
from nmt.model.ops import Part

POSITION_SCALE = 0.25  # to start with: a recurrent net already knows the order, and learns how much to add


def new_table(pieces: int, width: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(pieces, width).normal_(std=width**-0.5))


class Embedding(Part):
    def __init__(self, config: ModelConfig, table: nn.Parameter) -> None:
        super().__init__()
        self.weight = table
        self.position_scale = nn.Parameter(torch.full((1,), POSITION_SCALE))
        self.word_dropout = config.word_dropout
        self.dropout = Dropout(config.dropout)

    def forward(self, ids: Tensor, start: int = 0) -> Tensor:
        """ids (T, B) at positions from `start` -> embedding × √H + scaled positions, (T, B, H)."""
        keep = None
        if self.training and self.word_dropout:
            keep = torch.empty_like(ids, dtype=torch.bool).bernoulli_(1 - self.word_dropout)
        return self.dropout(self.ops.embed(ids, self.weight, self.position_scale, start, keep))
