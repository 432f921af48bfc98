"""A model's network in Graphviz's DOT language. Clusters are its modules, and edges its traced tensors."""

from collections.abc import Iterator

from torch import nn

from nmt.model.attention import Attention
from nmt.model.cells.base import Cell
from nmt.model.embedding import Embedding
from nmt.model.network import Network
from nmt.reporting.markup import render
from nmt.reporting.tracing import BLOCKS, Flow, trace
from nmt.storage.model_folder import TrainedModel

FILLS = {Cell: "#cfe2f7", Attention: "#fbdcc0", Embedding: "#d3eddc"}
CLUSTER_FILLS = ("#f1f3f7", "#e3e7ef")  # by depth
CLUSTER_STYLE = 'labeljust=l style="filled,rounded" color="#c3c9d4"'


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
