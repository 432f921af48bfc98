"""Matmuls for weights that do not change, and so are worth laying out once."""

from collections.abc import Callable

import torch
from torch import Tensor

Matmul = Callable[[Tensor], Tensor]  # (N, I) -> (N, O)


class PackedMatmuls:
    """fp32 matmuls with each weight transposed, which is faster for few rows. It has no gradients."""

    def __init__(self) -> None:
        self._matmuls: dict[Tensor, list[Matmul]] = {}

    def weights_changed(self) -> None:
        self._matmuls.clear()

    def matmul(self, x: Tensor, weight: Tensor) -> Tensor:
        if weight not in self._matmuls:
            self._matmuls[weight] = [self.pack(one) for one in weight.detach().view(-1, *weight.shape[-2:])]
        matmuls = self._matmuls[weight]
        if len(matmuls) == 1:
            return matmuls[0](x.flatten(0, -2)).unflatten(0, x.shape[:-1])
        return torch.stack([matmul(rows) for matmul, rows in zip(matmuls, x, strict=True)])

    def pack(self, weight: Tensor) -> Matmul:
        transposed = weight.T.contiguous()
        return lambda x: torch.mm(x, transposed)
