"""The native library's own matmul, in the place of torch's."""

from typing import NamedTuple

import torch
from torch import Tensor

from nmt.backends.cpu.kernels import PRECISIONS, is_bf16, parts_for, run, struct_type
from nmt.backends.native.library import Library
from nmt.backends.weights import Weights

PRODUCTS_AN_ENTRY = 64  # so many take as long as another kernel's work on one number


def beats_torch(library: Library, dtype: torch.dtype) -> bool:
    """Only on AMD's processors. On Intel's, torch has MKL's best code, and AMX."""
    if not (library.instruction_set.startswith("avx") and library.c.processor_is_amd()):
        return False
    return dtype == torch.float32 or (library.instruction_set == "avx512vnni" and multiplies_bf16(library))


def processor_has_bf16() -> bool:
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def multiplies_bf16(library: Library) -> bool:
    """The library for VNNI does it with an instruction that some of its processors lack."""
    return library.instruction_set != "avx512vnni" or processor_has_bf16()


class Panels(NamedTuple):
    """The right side of a matmul, packed."""

    words: Tensor
    shape: torch.Size


class NativeWeights(Weights):
    def __init__(self, dtype: torch.dtype, library: Library, own_matmul: bool) -> None:
        super().__init__(dtype)
        self.library, self.own_matmul = library, own_matmul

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
        _check_matrix(matrix, self.dtype)
        (depth, columns), unit, bf16 = matrix.shape, self.library.c.panel_columns(), is_bf16(matrix)
        words = torch.empty((depth + bf16) // (1 + bf16) * (columns + -columns % unit), dtype=torch.int32)
        arguments = parts_for(len(words)), bf16, depth, columns, *matrix.stride(), matrix.data_ptr()
        run(self.library, "pack_panels", struct_type("Packing")(*arguments, words.data_ptr()))
        return Panels(words, matrix.shape)

    def _multiply(self, left: Tensor, right: Panels, out: Tensor, add: bool) -> Tensor:
        _check_matrix(left, self.dtype)
        _check_matrix(out, *PRECISIONS)
        (rows, depth), columns = left.shape, right.shape[1]
        if depth != right.shape[0] or out.shape != (rows, columns) or (columns > 1 and out.stride(1) != 1):
            raise ValueError(f"{left.shape} times {right.shape} does not fit rows of {out.shape}")
        if not depth:
            return out if add else out.zero_()
        arguments = struct_type("Matmul")(
            parts_for(rows * depth * columns // PRODUCTS_AN_ENTRY), is_bf16(left), rows, depth, columns,
            *left.stride(), is_bf16(out), out.stride(0), add,
            left.data_ptr(), right.words.data_ptr(), out.data_ptr(),
        )  # fmt: skip
        run(self.library, "multiply_panels", arguments)
        return out


def _check_matrix(matrix: Tensor, *dtypes: torch.dtype) -> None:
    if matrix.dtype not in dtypes or matrix.dim() != 2 or not matrix.is_cpu:
        raise ValueError(
            f"the matmul takes a matrix of {dtypes} on the CPU, not {matrix.dtype} {matrix.shape}"
        )
