"""The training objective."""

from dataclasses import dataclass

import torch.nn.functional as F
from torch import Tensor

from nmt.text.special import PAD


@dataclass(frozen=True)
class Objective:
    smoothing: float = 0.0
    rdrop: float = 0.0  # if set, rows 2i and 2i+1 are one token with two dropout masks

    def loss(self, logits: Tensor, gold: Tensor) -> Tensor:
        """Label-smoothed cross-entropy of logits (N, V) against gold (N,), summed over real tokens.

        With R-Drop (Liang et al. 2021) it is half of that paper's loss, so that a token counts once.
        """
        loss = F.cross_entropy(
            logits, gold, ignore_index=PAD, reduction="sum", label_smoothing=self.smoothing
        )
        if not self.rdrop:
            return loss
        first, second = logits.log_softmax(-1).unflatten(0, (-1, 2)).unbind(1)
        divergence = ((first.exp() - second.exp()) * (first - second)).sum(-1)  # KL, both ways
        return loss / 2 + self.rdrop / 4 * (divergence * (gold[::2] != PAD)).sum()
