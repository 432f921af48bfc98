"""From piece ids to the vectors that the first layers read."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from nmt.config.schema import ModelConfig
from nmt.model.layers import Dropout
from nmt.model.positions import sinusoids

POSITION_SCALE = 0.25  # to start with: a recurrent net already knows the order, and learns how much to add


class Embedding(nn.Module):
    def __init__(self, config: ModelConfig, table: nn.Parameter) -> None:
        super().__init__()
        self.weight = table
        self.position_scale = nn.Parameter(torch.full((1,), POSITION_SCALE))
        self.word_dropout = config.word_dropout
        self.dropout = Dropout(config.dropout)
        self.precision: torch.dtype | None = None  # of its output, and so of every later layer's

    def forward(self, ids: Tensor, start: int = 0) -> Tensor:
        """ids (T, B) at positions from `start` -> embedding × √H + scaled positions, (T, B, H)."""
        keep = None
        if self.training and self.word_dropout:
            keep = torch.empty_like(ids, dtype=torch.bool).bernoulli_(1 - self.word_dropout)
        return self.dropout(self.embed(ids, start, keep))

    def embed(self, ids: Tensor, start: int, keep: Tensor | None) -> Tensor:
        """Pieces are blanked where keep (T, B) is False."""
        width = self.weight.shape[1]
        x = self.look_up(ids) * width**0.5
        if keep is not None:
            x = x * keep[..., None]
        positions = torch.arange(start, start + ids.shape[0], device=ids.device, dtype=x.dtype)
        return (x + self.position_scale * sinusoids(positions, width)[:, None]).to(self.precision or x.dtype)

    def look_up(self, ids: Tensor) -> Tensor:
        return F.embedding(ids, self.weight)
