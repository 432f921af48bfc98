"""The encoder: residual recurrent layers, then optional self-attention."""

import torch
from torch import Tensor, nn

from nmt.config.schema import ModelConfig
from nmt.model.cells import CELLS
from nmt.model.layers import Dropout, LayerNorm, Linear
from nmt.model.masks import self_attention_mask
from nmt.model.self_attention import SelfAttentionLayer


class EncoderLayer(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.cell = CELLS[config.encoder_cell](
            config, config.width, norm=config.encoder_norm, directions=1 + config.bidirectional
        )
        self.merge = Linear(config, self.cell.directions * config.width, config.width)
        self.dropout = Dropout(config.dropout)

    def forward(self, x: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """(S, B, H) -> the layer's output (S, B, H), and the cell's states (S, B, D·H)."""
        states = self.cell(x, lengths)
        return x + self.dropout(self.merge(states)), states


class Encoder(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.layers = nn.ModuleList(EncoderLayer(config) for _ in range(config.encoder_layers))
        self.self_attention = nn.ModuleList(
            SelfAttentionLayer(config) for _ in range(config.self_attention_layers)
        )
        self.norm = LayerNorm(config.width)

    def forward(self, x: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """(S, B, H) -> the attention's values (S, B, H), and the top cell's states (S, B, D·H)."""
        for layer in self.layers:
            x, states = layer(x, lengths)
        for layer in self.self_attention:
            x = layer(x, self_attention_mask(lengths, x.shape[0]))
        return self.norm(x), states


class Bridge(nn.Module):
    """Turns each row's final encoder state into a first output for every decoder layer."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.width = config.width
        self.project = Linear(
            config, (1 + config.bidirectional) * self.width, config.decoder_layers * self.width
        )

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        """states (S, B, D·H) -> (B, layers, H)."""
        last = (lengths - 1)[None, :, None].expand(1, -1, self.width)
        ahead = states[..., : self.width].gather(0, last)[0]
        behind = states[0, :, self.width :]  # ends on the first word; empty with one direction
        return self.project(torch.cat([ahead, behind], -1)).tanh().unflatten(-1, (-1, self.width))
