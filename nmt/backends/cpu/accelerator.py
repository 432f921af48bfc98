"""The CPU backend. Its aim is to leave little but large matmuls."""

import torch
from torch import Tensor, nn

from nmt.backends.accelerator import Accelerator, replace
from nmt.backends.cpu.attention import CpuAttentionLoop
from nmt.backends.cpu.lstm import CpuLstmLoop
from nmt.model.cells import LstmCell
from nmt.model.layers import Dropout
from nmt.model.loss import Objective
from nmt.text.special import PAD


class CpuAccelerator(Accelerator):
    loops = {LstmCell: CpuLstmLoop}
    attention_loop = CpuAttentionLoop
    logits_at_once = 2**21  # they stay in cache

    def speed_up(self, module: nn.Module) -> None:
        super().speed_up(module)
        if isinstance(module, Dropout):
            replace(module, "forward", quick_dropout)

    def backpropagate_in_chunks(
        self, states: Tensor, table: Tensor, gold: Tensor, objective: Objective
    ) -> Tensor:
        real = (gold != PAD).nonzero()[:, 0]
        return super().backpropagate_in_chunks(states.index_select(0, real), table, gold[real], objective)

    def replace_by_gradient(self, logits: Tensor, gold: Tensor, objective: Objective) -> Tensor:
        if objective.rdrop:
            return super().replace_by_gradient(logits, gold, objective)
        x, smoothing, rows = logits.float(), objective.smoothing, torch.arange(len(gold))
        lead = x[rows, gold] - x.mean(1)  # how much more the smoothed share costs than the gold piece
        p = torch.softmax(x, 1, out=x)
        loss = smoothing * lead - p[rows, gold].clamp(min=torch.finfo(p.dtype).tiny).log()
        p[rows, gold] -= 1 - smoothing
        torch.sub(p, smoothing / p.shape[1], out=logits)
        return loss.sum()


def quick_dropout(dropout: Dropout, x: Tensor) -> Tensor:
    """Cuts four 16-bit draws from each random word, where torch spends a word on each entry."""
    if not (dropout.training and (chance := dropout.chance)):
        return x
    words = torch.empty(x.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
    draws = words.view(torch.int16)[: x.numel()].view(x.shape)
    return x * (draws >= int(chance * 2**16) - 2**15).view(torch.uint8).to(x.dtype).div_(1 - chance)
