"""Tensors as the bytes of a safetensors file, made with one copy.

The library copies each tensor three more times, under the interpreter's lock, while training waits.
"""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from torch import Tensor

TYPE_NAMES = {"torch.float64": "F64", "torch.float32": "F32", "torch.uint8": "U8"}
ALIGNMENT = 8  # bytes


def snapshot(tensors: Mapping[str, "Tensor"], metadata: Mapping[str, str] | None = None) -> memoryview:
    """The tensors may be on any device, and may change as soon as this returns."""
    import torch

    header: dict[str, object] = {"__metadata__": metadata} if metadata else {}
    size, starts = 0, {}
    for name in sorted(tensors, key=lambda name: (-tensors[name].itemsize, name)):  # which aligns each
        tensor, starts[name] = tensors[name], size
        size += tensor.nbytes
        kind = TYPE_NAMES[str(tensor.dtype)]
        header[name] = {"dtype": kind, "shape": list(tensor.shape), "data_offsets": [starts[name], size]}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % ALIGNMENT)
    head = len(text).to_bytes(8, "little") + text

    file = np.empty(len(head) + size, np.uint8)
    file[: len(head)] = np.frombuffer(head, np.uint8)
    body = torch.from_numpy(file)[len(head) :]
    for name, tensor in tensors.items():
        place = body[starts[name] : starts[name] + tensor.nbytes]
        place.view(tensor.dtype).view(tensor.shape).copy_(tensor.detach())
    return file.data
