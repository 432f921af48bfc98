"""Calls the kernels in `native/c/training`, on torch's threads, with arguments checked against their C."""

import ctypes
import re
import sys
from collections.abc import Callable
from functools import cache
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from nmt.backends.native.build import SOURCES
from nmt.backends.native.library import Library

STRUCT = re.compile(r"^typedef struct \{\n([^}]*)\} (\w+);", re.MULTILINE)
NUMBERS = re.compile(r" *(int64_t|float) ([\w, ]+);")
POINTER = re.compile(r" *(?:const )?(\w+) \*(\w+);(?: *// \(([\w*+, ]+)\)( or null)?)?")
DTYPES = {"float": torch.float32, "int64_t": torch.int64, "int16_t": torch.int16}
PRECISIONS = (torch.float32, torch.bfloat16)  # by the argument `bf16`
TORCH_LIBRARIES = {"win32": "torch_cpu.dll", "darwin": "libtorch_cpu.dylib"}
ENTRIES_A_PART = 2**13  # fewer are not worth waking a thread for


class TensorField(NamedTuple):
    dtype: torch.dtype | None  # None for the activations' precision
    shape: list[list[list[str]]]  # each size is a sum of products
    optional: bool


class Arguments:
    """A kernel's struct. It keeps its tensors alive."""

    def __init__(self, library: Library, struct: str, **values: Any) -> None:
        """Numbers must come before the tensors whose shapes they give."""
        self.library, self.struct = library, struct_type(struct)()
        self._fields, self._tensors = _declarations()[struct][1], dict.fromkeys(_declarations()[struct][1])
        required = {name for name, field in self._fields.items() if not field.optional}
        self.set(**values, **dict.fromkeys(required - values.keys()))

    def set(self, **values: Any) -> None:
        for name, value in values.items():
            if name in self._fields:
                self._check(name, value)
                self._tensors[name], value = value, None if value is None else value.data_ptr()
            setattr(self.struct, name, value)

    def run(self, kernel: str) -> None:
        run(self.library, kernel, self.struct)

    def _check(self, name: str, tensor: Tensor | None) -> None:
        field = self._fields[name]
        if tensor is None and field.optional:
            return
        dtype, shape = field.dtype or PRECISIONS[self.struct.bf16], tuple(map(self._size, field.shape))
        if tensor is None or not (tensor.is_cpu and tensor.is_contiguous()):
            raise ValueError(f"a kernel's {name} must be a contiguous tensor on the CPU")
        if (tensor.dtype, tensor.shape) != (dtype, shape):
            raise ValueError(f"a kernel's {name} must be {dtype} {shape}, not {tensor.dtype} {tensor.shape}")

    def _size(self, terms: list[list[str]]) -> int:
        return sum(prod(int(n) if n.isdigit() else getattr(self.struct, n) for n in term) for term in terms)


def parts_for(entries: int) -> int:
    """Among how many threads to share work on this many numbers."""
    return max(min(torch.get_num_threads(), entries // ENTRIES_A_PART), 1)


def is_bf16(tensor: Tensor) -> bool:
    return tensor.dtype == torch.bfloat16


def check_range(name: str, numbers: Tensor, least: int, most: int) -> None:
    if numbers.numel() and not least <= numbers.min().item() <= numbers.max().item() <= most:
        raise ValueError(f"a kernel's {name} must be from {least} to {most}")


def run(library: Library, kernel: str, struct: Any) -> None:
    if _parallel_for()(0, struct.parts, 1, getattr(library.c, kernel), ctypes.addressof(struct)):
        raise RuntimeError(f"torch's threads did not run {kernel}")


@cache
def struct_type(name: str) -> Any:
    return type(name, (ctypes.Structure,), {"_fields_": _declarations()[name][0], "__slots__": ()})


@cache
def _parallel_for() -> Callable[..., int]:
    """From torch's stable C interface. Threads of our own would compete with torch's, which spin."""
    path = Path(torch.__file__).with_name("lib") / TORCH_LIBRARIES.get(sys.platform, "libtorch_cpu.so")
    function = ctypes.CDLL(str(path)).torch_parallel_for
    function.argtypes = [ctypes.c_int64] * 3 + [ctypes.c_void_p] * 2
    return function


@cache
def _declarations() -> dict[str, tuple[list[tuple[str, Any]], dict[str, TensorField]]]:
    """For each struct that begins with `parts`: its fields for ctypes, and those that have a shape."""
    sources = "".join(file.read_text("utf-8") for file in sorted((SOURCES / "training").glob("*.[ch]")))
    structs = [(name, body) for body, name in STRUCT.findall(sources) if body.split()[1] == "parts,"]
    return {name: _read_fields(body) for name, body in structs}


def _read_fields(body: str) -> tuple[list[tuple[str, Any]], dict[str, TensorField]]:
    fields: list[tuple[str, Any]] = []
    tensors = {}
    for line in body.splitlines():
        if numbers := NUMBERS.match(line):
            kind = ctypes.c_float if numbers[1] == "float" else ctypes.c_int64
            fields += [(name, kind) for name in numbers[2].split(", ")]
            continue
        pointer = POINTER.match(line)
        assert pointer, line
        fields.append((pointer[2], ctypes.c_void_p))
        if pointer[3]:
            shape = [[term.split("*") for term in size.split("+")] for size in pointer[3].split(", ")]
            dtype = None if pointer[1] == "void" else DTYPES[pointer[1]]
            tensors[pointer[2]] = TensorField(dtype, shape, bool(pointer[4]))
    return fields, tensors
