"""Finds out what feeds what in a network, by running it once and watching every tensor operation."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakTensorKeyDictionary

from nmt.model.attention import Attention
from nmt.model.cells.base import Cell
from nmt.model.embedding import Embedding
from nmt.model.layers import LayerNorm, Linear
from nmt.model.network import Network
from nmt.text.special import EOS

BLOCKS = (Attention, Cell, Embedding, LayerNorm, Linear)  # drawn whole, without their insides
ENTRY_POINTS = ("scan", "project", "step")  # of a cell; the attention loop calls the last two
DRAWN_OPERATIONS = {"add": "+", "scaled_dot_product_attention": "self-attention"}  # between blocks
SOURCE, TARGET, LOGITS, SCORES = "source", "target", "logits", "scores"  # as in templates/network.dot

Origins = dict[str, torch.Size]  # the nodes that a tensor comes from, with the shape in which each gave it


class Flow(NamedTuple):
    """A node is a block's path among the modules, an operation's (`encoder.layers.0.#3`), or an end."""

    edges: dict[tuple[str, str], str]  # with the shape that passes, such as `S × B × 256`
    operations: dict[str, str]


def trace(network: Network) -> Flow:
    # Sizes that no other leading axis has, so that a shape shows which axis is which.
    rows, target_length, source_length, *_ = (size for size in (3, 5, 7, 11) if size != network.config.heads)
    source, target = torch.full((source_length, rows), EOS), torch.full((target_length, rows), EOS)
    tracer = _Tracer({rows: "B", target_length: "T", source_length: "S"})
    tracer.origins[source], tracer.origins[target] = {SOURCE: source.shape}, {TARGET: target.shape}
    with ExitStack() as stack, torch.no_grad():
        for path, module in list(network.named_modules())[1:]:
            for name in ENTRY_POINTS if isinstance(module, Cell) else ("forward",):
                watched = partial(tracer.call, path, isinstance(module, BLOCKS), getattr(module, name))
                setattr(module, name, watched)
                stack.callback(delattr, module, name)
        with tracer:
            logits = tracer.call(LOGITS, True, network.logits, network(source, target))
    tracer.connect(tracer.origins[logits], SCORES)
    return tracer.flow


class _Tracer(TorchFunctionMode):
    def __init__(self, axes: dict[int, str]) -> None:
        super().__init__()
        self.flow = Flow({}, {})
        self.origins = WeakTensorKeyDictionary()
        self._axes = axes
        self._module = ""  # the innermost that is running, outside blocks
        self._in_block = False

    def call(self, path: str, is_block: bool, method: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        if self._in_block:
            return method(*args, **kwargs)
        outer, self._module, self._in_block = self._module, path, is_block
        try:
            return method(*args, **kwargs)
        finally:
            self._module, self._in_block = outer, False

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **kwargs or {})
        name = getattr(func, "__name__", "")
        if name.startswith("new_") or name.endswith("_like"):  # these read a type, not values
            return result
        inputs = list(_tensors([args, list((kwargs or {}).values())]))
        for output in _tensors(result):
            if not any(output is tensor for tensor in inputs):
                self.origins[output] = self._origins_of(output, name, inputs)
        return result

    def _origins_of(self, output: Tensor, operation: str, inputs: list[Tensor]) -> Origins:
        # Ids count where they are embedded. Lengths and masks reach everything, and are left out.
        is_data = output.is_floating_point()
        read = [each for each in inputs if each.is_floating_point() == is_data or operation == "embedding"]
        origins = {node: shape for tensor in read for node, shape in self.origins.get(tensor, {}).items()}
        if not is_data:
            return origins
        if self._in_block:
            node = self._module
        elif operation in DRAWN_OPERATIONS:
            node = f"{self._module}.#{len(self.flow.operations)}"
            self.flow.operations[node] = DRAWN_OPERATIONS[operation]
        elif operation in ("cat", "stack") and len(origins) == 1:  # one block's steps become a sequence
            return dict.fromkeys(origins, output.shape)
        else:
            return origins
        self.connect(origins, node)
        return {node: output.shape}

    def connect(self, origins: Origins, node: str) -> None:
        for origin, shape in origins.items():
            if origin != node:
                self.flow.edges.setdefault((origin, node), self._spelled(shape, origin in (SOURCE, TARGET)))

    def _spelled(self, shape: torch.Size, ids: bool) -> str:
        sizes = [size for size in shape[:-1] if size != 1]
        last = self._axes[shape[-1]] if ids else f"{shape[-1]:,}"
        return " × ".join([*(self._axes.get(size, str(size)) for size in sizes), last])


def _tensors(value: object) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _tensors(item)
