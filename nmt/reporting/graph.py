"""A model's network in Graphviz's DOT language. Clusters are its modules, and edges its traced tensors."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakTensorKeyDictionary

from nmt.model.attention import Attention
from nmt.model.cells.base import Cell
from nmt.model.embedding import Embedding
from nmt.model.layers import LayerNorm, Linear
from nmt.model.network import Network
from nmt.reporting.markup import render
from nmt.storage.model_folder import TrainedModel
from nmt.text.special import EOS

BLOCKS = (Attention, Cell, Embedding, LayerNorm, Linear)  # drawn whole, without their insides
ENTRY_POINTS = ("scan", "project", "step")  # of a cell; the attention loop calls the last two
DRAWN_OPERATIONS = {"add": "+", "scaled_dot_product_attention": "self-attention"}  # between blocks
SOURCE, TARGET, LOGITS, SCORES = "source", "target", "logits", "scores"  # as in templates/network.dot
FILLS = {Cell: "#cfe2f7", Attention: "#fbdcc0", Embedding: "#d3eddc"}
CLUSTER_FILLS = ("#f1f3f7", "#e3e7ef")  # by depth
CLUSTER_STYLE = 'labeljust=l style="filled,rounded" color="#c3c9d4"'

Origins = dict[str, torch.Size]  # the nodes that a tensor comes from, with the shape in which each gave it


class Flow(NamedTuple):
    """A node is a block's path among the modules, an operation's (`encoder.layers.0.#3`), or an end."""

    edges: dict[tuple[str, str], str]  # with the shape that passes, such as `S × B × 256`
    operations: dict[str, str]


def dot_graph(model: TrainedModel) -> str:
    flow = trace(model.network)
    drawn = {"contents": _contents(model.network, "", flow, depth=0), "edges": flow.edges}
    return render("network.dot", network=model.network, langs=model.card.langs, quoted=_quoted, **drawn)


def _contents(network: Network, path: str, flow: Flow, depth: int) -> Iterator[str]:
    """The nodes and clusters directly inside a module, which is one of them if it is a traced block."""
    if any(head == path for _, head in flow.edges):
        yield _block(network, path)
    for node, symbol in flow.operations.items():
        if node.rpartition(".")[0] == path:
            shape = " shape=circle fixedsize=true width=0.28" if len(symbol) == 1 else ""
            yield f"{_quoted(node)} [label={_quoted(symbol)}{shape}];"
    for name, child in network.get_submodule(path).named_children():
        child_path = f"{path}.{name}".lstrip(".")
        inside = list(_contents(network, child_path, flow, depth + (not isinstance(child, nn.ModuleList))))
        lone_block = isinstance(child, BLOCKS) and len(inside) == 1 and not name.isdigit()
        if isinstance(child, nn.ModuleList) or lone_block or not inside:
            yield from inside
            continue
        title = f"{_last_name(path).removesuffix('s')} {int(name) + 1}" if name.isdigit() else name
        fill = CLUSTER_FILLS[depth % len(CLUSTER_FILLS)]
        look = f"graph [label={_quoted(title)} fillcolor={_quoted(fill)} {CLUSTER_STYLE}];"
        yield f"subgraph {_quoted(f'cluster {child_path}')} {{"
        yield from [*(f"  {line}" for line in (look, *inside)), "}"]


def _block(network: Network, path: str) -> str:
    module = network.get_submodule(path)
    weights = sum(weight.numel() for weight in module.parameters(recurse=isinstance(module, Cell)))
    tied = module is network.target_embedding and module.weight is network.source_embedding.weight
    size = "tied to the source's" if tied else f"{weights:,} weights"
    if isinstance(module, Cell):
        kind = type(module).__name__.removesuffix("Cell").upper()
        title = f"bidirectional {kind}" if module.directions > 1 else kind
        title += ", layer norm" if module.normalised else ""
    elif isinstance(module, Attention):
        kind = "dot-product" if module.vector is None else "additive"
        title = f"{kind} attention, {module.heads} {'head' if module.heads == 1 else 'heads'}"
        title += "" if module.coverage is None else ", coverage"
    elif isinstance(module, Embedding):
        title = f"{_last_name(path)} + positions"
    else:
        title = f"{_last_name(path)} ({type(module).__name__})"
    fill = next((colour for kind, colour in FILLS.items() if isinstance(module, kind)), "white")
    return f"{_quoted(path)} [label={_quoted(title, size)} fillcolor={_quoted(fill)}];"


def _last_name(path: str) -> str:
    return path.rpartition(".")[2].replace("_", " ")


def _quoted(*lines: str) -> str:
    """Graphviz reads backslashes and HTML entities even inside quotes."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": " "})
    return '"' + "\\n".join(line.translate(escapes) for line in lines) + '"'


def trace(network: Network) -> Flow:
    """Finds out what feeds what, by running the network once and watching every tensor operation."""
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
