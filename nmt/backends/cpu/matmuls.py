"""Matmuls for weights that do not change, and so are worth laying out once."""

from collections.abc import Callable

import torch
from torch import Tensor

Matmul = Callable[[Tensor], Tensor]  # (N, I) -> (N, O)

WEIGHT_STEPS = 63  # seven bits: AVX2 adds two matmuls in sixteen, and 2·255·63 fits
INPUT_STEPS, INPUT_ZERO = 127, 128
ROW_MULTIPLE = 8  # oneDNN builds code for each number of rows
TINY = 1e-20


def has_int8_matmuls() -> bool:
    return torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")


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


class Int8Matmuls(PackedMatmuls):
    """int8 matmuls by oneDNN. Each row has its own scale, so that none depends on its batch."""

    def pack(self, weight: Tensor) -> Matmul:
        scales = weight.abs().amax(1).clamp(min=TINY) / WEIGHT_STEPS
        packed = torch.ops.onednn.qlinear_prepack((weight / scales[:, None]).round().to(torch.int8), None)
        zeros = torch.zeros(len(weight), dtype=torch.int64)

        def matmul(x: Tensor) -> Tensor:
            rows, inputs = x.shape
            steps = x.abs().amax(1, keepdim=True).clamp_(min=TINY).div_(INPUT_STEPS)
            rounded = torch.empty(rows + -rows % ROW_MULTIPLE, inputs, dtype=torch.uint8)
            rounded[:rows] = (x / steps).add_(INPUT_ZERO + 0.5)
            sums = torch.ops.onednn.qlinear_pointwise(
                rounded, 1.0, INPUT_ZERO, packed, scales, zeros, None, 1.0, 0, torch.float32, "none", [], ""
            )
            return sums[:rows].mul_(steps)

        return matmul
