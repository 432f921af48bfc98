"""Attention from the decoder to the source: additive (Bahdanau et al. 2015) or by dot product."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from nmt.config.schema import ModelConfig
from nmt.model.layers import Layer, Linear, new_matrix
from nmt.model.masks import padding_mask


class Memory(NamedTuple):
    """What the decoder knows of the source. A sentence's beams all read the same one."""

    keys: Tensor  # (S, B, H)
    values: Tensor  # (S, B, H)
    lengths: Tensor  # (B,)
    initial: Tensor | None  # each decoder layer's first output, (B, layers, H)

    def select(self, sentences: Tensor) -> "Memory":
        keys, values = self.keys.index_select(1, sentences), self.values.index_select(1, sentences)
        return Memory(
            keys, values, self.lengths[sentences], None if self.initial is None else self.initial[sentences]
        )


class Attended(NamedTuple):
    context: Tensor  # (B·K, H)
    coverage: Tensor | None  # the weights of all steps so far, summed, (S, B·K, N)

    def select(self, rows: Tensor) -> "Attended":
        coverage = None if self.coverage is None else self.coverage.index_select(1, rows)
        return Attended(self.context.index_select(0, rows), coverage)


class Attention(Layer):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.heads, head_width = config.heads, config.width // config.heads
        self.keys = Linear(config, config.width, config.width)
        self.query_weight = new_matrix(config, config.width, config.width)
        additive = config.attention == "additive"
        self.vector = (
            nn.Parameter(torch.randn(self.heads, head_width) * head_width**-0.5) if additive else None
        )
        self.coverage = nn.Parameter(torch.zeros(self.heads, head_width)) if config.coverage else None

    def start(self, memory: Memory, rows: int) -> Attended:
        size, _, width = memory.values.shape
        coverage = None if self.coverage is None else self.coverage.new_zeros(size, rows, self.heads)
        return Attended(memory.values.new_zeros(rows, width), coverage)

    def forward(self, h: Tensor, memory: Memory, coverage: Tensor | None) -> tuple[Attended, Tensor]:
        """h (B·K, H), sentence by sentence. Also returns the weights, (S, B·K, N)."""
        size, sentences, width = memory.keys.shape
        by_head = (self.heads, width // self.heads)
        query = self.matmul(h, self.query_weight).view(sentences, -1, *by_head)
        keys = memory.keys.view(size, sentences, 1, *by_head)
        if self.coverage is not None and coverage is not None:
            # Each key moves by how much it has been attended to (Tu et al. 2016).
            keys = keys + (coverage.unflatten(1, (sentences, -1))[..., None] * self.coverage).to(h.dtype)
        real = padding_mask(memory.lengths, size)[..., None, None]
        weights = torch.where(real, self.score(query, keys), -torch.inf).softmax(0)
        context = torch.einsum("sbkn,sbnd->bknd", weights.to(h.dtype), memory.values.unflatten(-1, by_head))
        weights = weights.flatten(1, 2)
        return Attended(context.reshape(-1, width), None if coverage is None else coverage + weights), weights

    def score(self, query: Tensor, keys: Tensor) -> Tensor:
        """query (B, K, N, d) and keys (S, B, 1 or K, N, d) -> (S, B, K, N), at the weights' precision."""
        if self.vector is not None:
            return ((keys + query).tanh() * self.vector).sum(-1)
        return (
            torch.einsum("sbknd,bknd->sbkn", keys, query).to(self.query_weight.dtype)
            * query.shape[-1] ** -0.5
        )
