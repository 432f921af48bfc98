"""Traces the plain model into an encoder and a decoder step, so that an edit to it is exported too.

A trace would unroll the encoder's time loops at one length. So each cell's step is traced alone, and becomes
the body of an ONNX `Scan`. A trace also keeps `len(tensor)` as a constant; only `shape` stays free.
"""

import copy
import io
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import onnx
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from nmt.model.attention import Attended, Memory
from nmt.model.cells.base import Cell, RecurrentState
from nmt.model.decoder import DecoderState
from nmt.model.layers import Layer
from nmt.model.masks import by_direction, concatenate_directions
from nmt.model.network import Network
from nmt.text.special import BOS, EOS, PAD, UNK

OPSET = 17  # the first with layer norm
PLACEHOLDER_DOMAIN = "nmt"  # of the nodes that stand for time loops until their bodies are put in

# The graphs' inputs and outputs, with their axes. They are the same for every model; the page explains them.
AXES = {"B": "sentences", "S": "source", "R": "hypotheses", "W": "state_width"}  # H and V are always fixed
MEMORY = {"keys": "SBH", "values": "SBH", "lengths": "B"}
ENCODER = {"source": "BS"}, {**MEMORY, "state": "BW"}
DECODER = (
    {"previous": "R", "position": "", "sentences": "R", "state": "RW", **MEMORY},
    {"log_probabilities": "RV", "attention": "RS", "next_state": "RW"},
)


def trace_graphs(plain: Network) -> tuple[onnx.ModelProto, onnx.ModelProto]:
    """The encoder and the decoder step. `plain` is left as it is."""
    network = copy.deepcopy(plain).eval().requires_grad_(False)
    for layer in network.modules():
        if isinstance(layer, Layer):
            layer.matmul = _matmul_by_matrices  # type: ignore[method-assign]
    cells = [cell for cell in network.encoder.modules() if isinstance(cell, Cell)]
    for index, cell in enumerate(cells):
        cell.scan = partial(_scan_as_one_node, cell, index)  # type: ignore[method-assign]

    source = torch.tensor([[UNK, UNK, UNK, UNK, EOS], [UNK, EOS, PAD, PAD, PAD], [UNK, UNK, EOS, PAD, PAD]])
    encoder = _traced_with(ENCODER, partial(_encode, network), [source], network)
    _put_in_loops(encoder, cells)

    keys, values, lengths, state = _encode(network, source)
    layout = network.decoder.start(network.encode(source.T))
    sentences = torch.tensor([0, 0, 1, 1, 1, 2, 2])
    inputs = [torch.full_like(sentences, BOS), torch.tensor(0), sentences, state[sentences]]
    step = partial(_step, network, layout)
    return encoder, _traced_with(DECODER, step, [*inputs, keys, values, lengths], network)


def _encode(network: Network, source: Tensor) -> tuple[Tensor, ...]:
    memory = network.encode(source.transpose(0, 1))
    return memory.keys, memory.values, memory.lengths, _packed(network.decoder.start(memory))


def _step(
    network: Network,
    layout: DecoderState,
    previous: Tensor,
    position: Any,
    sentences: Tensor,
    state: Tensor,
    *memory: Tensor,
) -> tuple[Tensor, ...]:
    keys, values, lengths = memory
    by_row = Memory(keys, values, lengths, None).select(sentences)
    output, after, attention = network.step(previous, position, _unpacked(state, layout), by_row)
    return network.logits(output).log_softmax(-1), attention, _packed(after)


def _present(state: Sequence[Tensor | None]) -> list[Tensor]:
    return [part for part in state if part is not None]


def _packed(state: DecoderState) -> Tensor:
    """(R, W), so that callers treat every model alike."""
    parts = [part[0] for cell in state.cells for part in _present(cell)] + [state.attended.context]
    if state.attended.coverage is not None:
        parts.append(state.attended.coverage.transpose(0, 1).flatten(1))
    return torch.cat(parts, 1)


def _unpacked(packed: Tensor, layout: DecoderState) -> DecoderState:
    """`layout` is any state of this model. Coverage comes last, as its size follows the source's."""
    start = 0

    def take(like: Tensor) -> Tensor:
        nonlocal start
        start += (width := int(like.shape[-1]))
        return packed[:, start - width : start]

    cells = tuple(
        RecurrentState(take(output)[None], None if cell_state is None else take(cell_state)[None])
        for output, cell_state in layout.cells
    )
    context, coverage = take(layout.attended.context), layout.attended.coverage
    if coverage is not None:
        coverage = packed[:, start:].reshape(packed.shape[0], -1, int(coverage.shape[-1])).transpose(0, 1)
    return DecoderState(cells, Attended(context, coverage))


def _matmul_by_matrices(x: Tensor, weight: Tensor) -> Tensor:
    """`Layer.matmul`, a direction at a time: runtimes pack and quantise only a constant matrix."""
    if weight.dim() == 3:
        return torch.stack([x[index] @ weight[index].t() for index in range(int(weight.shape[0]))])
    return x @ weight.t()


def _scan_as_one_node(
    cell: Cell, index: int, x: Tensor, state: RecurrentState, lengths: Tensor | None = None
) -> tuple[Tensor, RecurrentState]:
    """`Cell.scan`, but for the last state, which an encoder does not read."""
    steps = cell.project(by_direction(x, lengths, cell.directions)).transpose(0, 1)
    outputs = ScanPlaceholder.apply(index, steps, *_present(state))
    return concatenate_directions(outputs.transpose(0, 1), lengths), state


class ScanPlaceholder(torch.autograd.Function):
    """steps (T, D, B, G·H) and the first state -> outputs (T, D, B, H). A trace needs only their shape."""

    @staticmethod
    def forward(_: Any, index: int, steps: Tensor, *state: Tensor) -> Tensor:
        return steps.new_zeros(steps.shape[0], *state[0].shape)

    @staticmethod
    def symbolic(graph: Any, index: int, steps: Any, *state: Any) -> Any:
        outputs = graph.op(f"{PLACEHOLDER_DOMAIN}::ScanPlaceholder", *state, steps, cell_i=index)
        return outputs.setType(steps.type().with_sizes([None] * 4))


def _put_in_loops(encoder: onnx.ModelProto, cells: Sequence[Cell]) -> None:
    for node in encoder.graph.node:
        if node.domain == PLACEHOLDER_DOMAIN:
            body = onnx.compose.add_prefix_graph(_loop_body(cells[node.attribute[0].i]), f"{node.name}/")
            last_state = [f"{node.name}/last_{index}" for index in range(len(node.input) - 1)]
            outputs = [*last_state, *node.output]
            node.CopyFrom(
                onnx.helper.make_node("Scan", node.input, outputs, node.name, body=body, num_scan_inputs=1)
            )
    del encoder.opset_import[:]
    encoder.opset_import.append(onnx.helper.make_opsetid("", OPSET))


def _loop_body(cell: Cell) -> onnx.GraphProto:
    """The state and a step's input -> the next state and the step's output."""

    def step(*inputs: Tensor) -> tuple[Tensor, ...]:
        output, *rest, z = inputs
        after = cell.step(z, RecurrentState(output, rest[0] if rest else None))
        return *_present(after), after.output

    state = _present(cell.start(3, torch.float32))
    z = torch.zeros(cell.directions, 3, cell.gates * cell.width)
    inputs = [f"before_{index}" for index in range(len(state))] + ["input"]
    outputs = [f"after_{index}" for index in range(len(state))] + ["output"]
    free = {name: {1: AXES["B"]} for name in inputs + outputs}
    return _traced(step, [*state, z], inputs, outputs, free).graph


def _traced_with(
    ports: Sequence[dict[str, str]], function: Callable[..., Any], example: Sequence[Tensor], network: Network
) -> onnx.ModelProto:
    inputs, outputs = ports
    fixed = "HV" if network.config.coverage else "HVW"
    free = {
        name: {index: AXES[axis] for index, axis in enumerate(axes) if axis not in fixed}
        for name, axes in (inputs | outputs).items()
    }
    model = _traced(function, example, list(inputs), list(outputs), free)
    # The exporter loses track of some fixed sizes, which callers read from the graph.
    for output, result in zip(model.graph.output, function(*example), strict=True):
        for index, dimension in enumerate(output.type.tensor_type.shape.dim):
            if index not in free[output.name]:
                dimension.dim_value = result.shape[index]
    return model


class FunctionModule(nn.Module):
    """The exporter takes only modules. The function's weights become the graph's constants."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *inputs: Tensor) -> Any:
        with UnflattenByReshape():
            return self.function(*inputs)


class UnflattenByReshape(TorchFunctionMode):
    """The exporter takes the result of `unflatten` to have the example's sizes, whatever the batch."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is Tensor.unflatten and not kwargs:
            x, axis, sizes = args
            axis %= x.dim()
            return x.reshape(*x.shape[:axis], *sizes, *x.shape[axis + 1 :])
        return function(*args, **kwargs or {})


def _traced(
    function: Callable[..., Any],
    example: Sequence[Tensor],
    inputs: list[str],
    outputs: list[str],
    free_axes: dict[str, dict[int, str]],
) -> onnx.ModelProto:
    file: Any = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of what a trace might fix; the export's check finds what it did
        torch.onnx.export(
            FunctionModule(function).eval(),
            tuple(tensor.clone() for tensor in example),  # a tracer tells its inputs apart by identity
            file,
            input_names=inputs,
            output_names=outputs,
            dynamic_axes=free_axes,
            opset_version=OPSET,
            dynamo=False,
        )
    return onnx.load_from_string(file.getvalue())
