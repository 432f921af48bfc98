"""The native library's own fp32 matmul, in the place of torch's."""

from typing import NamedTuple

import torch
from torch import Tensor

from nmt.backends.cpu.kernels import parts_for, run, struct_type
from nmt.backends.native.library import Library
from nmt.backends.weights import Weights

PRODUCTS_AN_ENTRY = 64  # so many take as long as another kernel's work on one number


def beats_torch(library: Library) -> bool:
    """torch's matmul on x86 is MKL's, which keeps its best code for Intel's processors."""
    return library.instruction_set.startswith("avx") and bool(library.c.processor_is_amd())


class Panels(NamedTuple):
    """The right side of a matmul, packed."""

    numbers: Tensor
    shape: torch.Size


class NativeWeights(Weights):
    def __init__(self, dtype: torch.dtype, library: Library, own_matmul: bool) -> None:
        super().__init__(dtype)
        self.library, self.own_matmul = library, own_matmul and dtype == torch.float32

    def right_side(self, matrix: Tensor) -> Tensor | Panels:
        return self._pack(matrix) if self.own_matmul and matrix.dim() == 2 else matrix

    def matmul(
        self, x: Tensor, right: Tensor | Panels, out: Tensor | None = None, add: bool = False
    ) -> Tensor:
        right = self.right_side(right) if isinstance(right, Tensor) else right
        if isinstance(right, Tensor):
            return super().matmul(x, right, out, add)
        if out is not None:
            return self._multiply(x, right, out, add)
        rows, columns = x.shape[:-1].numel(), right.shape[1]
        out = x.new_empty(*x.shape[:-1], columns)
        self._multiply(x.reshape(rows, x.shape[-1]), right, out.view(rows, columns), False)
        return out

    def add_matmul(self, total: Tensor, dy: Tensor, x: Tensor) -> None:
        if self.own_matmul:
            self._multiply(dy.T, self._pack(x), total, True)
        else:
            super().add_matmul(total, dy, x)

    def _pack(self, matrix: Tensor) -> Panels:
        _check_matrices(matrix)
        (depth, columns), unit = matrix.shape, self.library.c.panel_columns()
        panels = matrix.new_empty(depth * (columns + -columns % unit))
        arguments = parts_for(len(panels)), depth, columns, *matrix.stride(), matrix.data_ptr()
        run(self.library, "pack_panels", struct_type("Packing")(*arguments, panels.data_ptr()))
        return Panels(panels, matrix.shape)

    def _multiply(self, left: Tensor, right: Panels, out: Tensor, add: bool) -> Tensor:
        _check_matrices(left, out)
        left = left if 1 in left.stride() else left.clone(memory_format=torch.contiguous_format)
        (rows, depth), columns = left.shape, right.shape[1]
        if depth != right.shape[0] or out.shape != (rows, columns) or (columns > 1 and out.stride(1) != 1):
            raise ValueError(f"{left.shape} times {right.shape} does not fit rows of {out.shape}")
        if not depth:
            return out if add else out.zero_()
        sizes = parts_for(rows * depth * columns // PRODUCTS_AN_ENTRY), rows, depth, columns
        addresses = left.data_ptr(), right.numbers.data_ptr(), out.data_ptr()
        arguments = struct_type("Matmul")(*sizes, *left.stride(), out.stride(0), add, *addresses)
        run(self.library, "multiply_panels", arguments)
        return out


def _check_matrices(*matrices: Tensor) -> None:
    for matrix in matrices:
        if matrix.dtype != torch.float32 or matrix.dim() != 2 or not matrix.is_cpu:
            raise ValueError(f"the matmul takes fp32 matrices on the CPU, not {matrix.dtype} {matrix.shape}")
