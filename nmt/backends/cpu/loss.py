"""The loss and its gradient for a CPU, in one kernel."""

import torch
from torch import Tensor

from nmt.backends.cpu.kernels import Arguments, check_range, is_bf16, parts_for
from nmt.backends.native.library import Library
from nmt.model.loss import Objective


def replace_by_gradient(library: Library, logits: Tensor, gold: Tensor, objective: Objective) -> Tensor:
    """Returns the summed loss of logits (N, V), of which no row is padding, and leaves its gradient there."""
    (rows, pieces), stride, passes = logits.shape, logits.stride(0), 2 if objective.rdrop else 1
    if stride < pieces or logits.stride(1) != 1:
        raise ValueError("each row of logits must be contiguous")
    check_range("gold", gold, 0, pieces - 1)
    losses, parts = torch.empty(rows // passes), parts_for(logits.numel())
    Arguments(
        library, "Loss", parts=parts, bf16=is_bf16(logits), tokens=len(losses), pieces=pieces, passes=passes,
        stride=stride, smoothing=objective.smoothing, rdrop=objective.rdrop,
        logits=logits.as_strided((rows, stride), (stride, 1)), gold=gold, losses=losses,
        scratch=torch.empty(parts, passes, pieces),
    ).run("loss_and_gradient")  # fmt: skip
    return losses.sum()
