"""The whole network: embeddings, encoder, decoder and output layer."""

from collections.abc import Mapping

import torch
import torch.nn.functional as F
from torch import Tensor

from nmt.config.schema import ModelConfig
from nmt.model.attention import Memory
from nmt.model.decoder import Decoder, DecoderState
from nmt.model.embedding import Embedding
from nmt.model.encoder import Bridge, Encoder
from nmt.model.layers import Layer, new_table
from nmt.model.loss import Objective
from nmt.model.masks import lengths_of
from nmt.text.special import BOS


class Network(Layer):
    def __init__(self, config: ModelConfig, source_size: int, target_size: int | None = None) -> None:
        """With no `target_size`, source and target share a vocabulary."""
        super().__init__()
        self.config = config
        tied, pieces = config.tie_embeddings, target_size or source_size
        source_table = new_table(source_size, config.width)
        target_table = source_table if tied and target_size is None else new_table(pieces, config.width)
        self.source_embedding = Embedding(config, source_table)
        self.encoder = Encoder(config)
        self.bridge = Bridge(config) if config.bridge else None
        self.target_embedding = Embedding(config, target_table)
        self.decoder = Decoder(config)
        self.untied_weight = None if tied else new_table(pieces, config.width)

    @property
    def output_table(self) -> Tensor:
        return self.target_embedding.weight if self.untied_weight is None else self.untied_weight

    def encode(self, source: Tensor) -> Memory:
        """source (S, B): ids, then EOS, then padding."""
        lengths = lengths_of(source)
        values, states = self.encoder(self.source_embedding(source), lengths)
        initial = self.bridge(states, lengths) if self.bridge else None
        return Memory(self.decoder.attention.keys(values), values, lengths, initial)

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        """The states (T, B, H) that predict each piece of target (T, B), given those before it."""
        memory = self.encode(source)
        previous = F.pad(target[:-1], (0, 0, 1, 0), value=BOS)
        return self.decoder(self.target_embedding(previous), memory)

    def logits(self, states: Tensor) -> Tensor:
        """(..., H) -> (..., V)."""
        return self.matmul(states, self.output_table)

    def backpropagate(self, source: Tensor, target: Tensor, objective: Objective) -> Tensor:
        """Adds the gradient of the batch's summed loss to every weight, and returns that loss."""
        if objective.rdrop:
            source, target = source.repeat_interleave(2, 1), target.repeat_interleave(2, 1)
        return self.backpropagate_loss(self(source, target).flatten(0, 1), target.flatten(), objective)

    def backpropagate_loss(self, states: Tensor, gold: Tensor, objective: Objective) -> Tensor:
        """states (N, H) and gold (N,)."""
        loss = objective.loss(self.logits(states).to(self.output_table.dtype), gold)
        loss.backward()
        return loss.detach()

    def step(
        self, previous: Tensor, position: int, state: DecoderState, memory: Memory
    ) -> tuple[Tensor, DecoderState, Tensor]:
        """previous (B·K,) ids -> output states (B·K, H), the next state, and attention (B·K, S)."""
        embedded = self.target_embedding(previous[None], position)
        states, state, weights = self.decoder.decode(embedded, state, memory)
        return states[0], state, weights.mean(-1).T

    def weights(self) -> dict[str, Tensor]:
        """Every weight by name. A tied matrix appears once."""
        return {name: weight.detach() for name, weight in self.named_parameters()}

    def load_weights(self, weights: Mapping[str, Tensor]) -> None:
        """Overwrites the weights in place, so that captured graphs see the new ones."""
        own = self.weights()
        if {name: w.shape for name, w in own.items()} != {name: w.shape for name, w in weights.items()}:
            raise ValueError("the weights are not of this architecture")
        with torch.no_grad():
            for name, weight in own.items():
                weight.copy_(weights[name])
