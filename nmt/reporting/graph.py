"""A model's network in Graphviz's DOT language. Clusters are its modules, and edges its traced tensors."""

from collections.abc import Iterator

from torch import nn

from nmt.model.attention import Attention
from nmt.model.cells.base import Cell
from nmt.model.embedding import Embedding
from nmt.model.network import Network
from nmt.reporting.description import heads, listed
from nmt.reporting.markup import printable
from nmt.reporting.tracing import BLOCKS, LOGITS, SCORES, SOURCE, TARGET, Flow, trace
from nmt.storage.model_folder import TrainedModel

FILLS = {Cell: "#cfe2f7", Attention: "#fbdcc0", Embedding: "#d3eddc"}
CLUSTER_FILLS = ("#f1f3f7", "#e3e7ef")  # by depth
CLUSTER_STYLE = 'labeljust=l style="filled,rounded" color="#c3c9d4"'
STYLE = """\
graph [fontname="Helvetica" fontsize=13 labelloc=t ranksep=0.3 nodesep=0.35 newrank=true];
node [fontname="Helvetica" fontsize=11 shape=box style="filled,rounded" fillcolor=white color="#8a93a3"];
edge [fontname="Helvetica" fontsize=9 color="#5f6878" fontcolor="#404756" arrowsize=0.7];"""


def dot_graph(model: TrainedModel) -> str:
    network, flow = model.network, trace(model.network)
    source, target = model.card.langs
    ends = {
        SOURCE: f"source ids ({source})",
        TARGET: f"previous target ids ({target})",
        SCORES: "next piece's scores",
    }
    tied = (
        "tied to the embedding"
        if network.untied_weight is None
        else f"{network.output_table.numel():,} weights"
    )
    lines = [
        *STYLE.splitlines(),
        f"label={_quoted(f'{source} → {target}', 'B sentences of S source and T target pieces')};",
        *(
            f"{_quoted(node)} [label={_quoted(text)} shape=plaintext style=solid];"
            for node, text in ends.items()
        ),
        f"{_quoted(LOGITS)} [label={_quoted('output layer', tied)} fillcolor={_quoted(FILLS[Embedding])}];",
        *_contents(network, "", flow, depth=0),
        *(
            f"{_quoted(tail)} -> {_quoted(head)} [label={_quoted(f' {shape} ')}];"
            for (tail, head), shape in flow.edges.items()
        ),
    ]
    return "\n".join(["digraph network {", *_indented(lines), "}"])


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
        yield from [f"subgraph {_quoted(f'cluster {child_path}')} {{", *_indented([look, *inside]), "}"]


def _block(network: Network, path: str) -> str:
    module = network.get_submodule(path)
    weights = sum(weight.numel() for weight in module.parameters(recurse=isinstance(module, Cell)))
    tied = module is network.target_embedding and module.weight is network.source_embedding.weight
    size = "tied to the source's" if tied else f"{weights:,} weights"
    if isinstance(module, Cell):
        kind = type(module).__name__.removesuffix("Cell").upper()
        title = listed(
            f"bidirectional {kind}" if module.directions > 1 else kind, module.normalised and "layer norm"
        )
    elif isinstance(module, Attention):
        kind = "dot-product" if module.vector is None else "additive"
        title = listed(f"{kind} attention", heads(module.heads), module.coverage is not None and "coverage")
    elif isinstance(module, Embedding):
        title = f"{_last_name(path)} + positions"
    else:
        title = f"{_last_name(path)} ({type(module).__name__})"
    fill = next((colour for kind, colour in FILLS.items() if isinstance(module, kind)), "white")
    return f"{_quoted(path)} [label={_quoted(title, size)} fillcolor={_quoted(fill)}];"


def _last_name(path: str) -> str:
    return path.rpartition(".")[2].replace("_", " ")


def _indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def _quoted(*lines: str) -> str:
    """Graphviz reads backslashes and HTML entities even inside quotes."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": " "})
    return '"' + "\\n".join(printable(line).translate(escapes) for line in lines) + '"'
