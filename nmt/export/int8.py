"""Rewrites a graph to hold its matrices in int8 and multiply in integers, with standard operators only.

Each input row has its own scale, so its result does not depend on its batch. (ONNX's
`DynamicQuantizeLinear` has one for the whole tensor.)
"""

import copy

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

LARGEST = 127
ZERO_POINT = 128  # inputs are unsigned, which is what x86 multiplies quickly
LEAST_SCALE = 1e-12  # for a row of zeros


def quantised(model: onnx.ModelProto) -> onnx.ModelProto:
    result = copy.deepcopy(model)
    _quantise(result.graph)
    return result


def quantise_columns(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(I, O) -> int8 (I, O), and scales (O,).

    Without VNNI, x86 adds two neighbouring products in 16 bits. No pair here is large enough to overflow it.
    """
    even = len(matrix) // 2 * 2
    pairs = matrix[0:even:2] + matrix[1:even:2]
    scales = np.maximum(np.abs(np.concatenate([matrix, pairs])).max(0) / LARGEST, LEAST_SCALE)
    return np.rint(matrix / scales).astype(np.int8), scales


def _quantise(graph: onnx.GraphProto) -> None:
    matrices = _matrices(graph)
    nodes = []
    for node in graph.node:
        if node.op_type == "Scan":
            _quantise(helper.get_node_attr_value(node, "body"))
        if node.op_type == "MatMul" and node.input[1] in matrices:
            nodes += _matmul(node, matrices[node.input[1]])
        elif node.op_type == "Gather" and node.input[0] in matrices and not any(a.i for a in node.attribute):
            nodes += _look_up(node, matrices[node.input[0]])  # rows of an embedding table
        else:
            nodes.append(node)
    unused = matrices.keys() - {name for node in nodes for name in node.input}
    nodes = [node for node in nodes if node.output[0] not in unused]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, graph.initializer))


def _matrices(graph: onnx.GraphProto) -> dict[str, np.ndarray]:
    constants = {node.output[0]: node.attribute[0].t for node in graph.node if node.op_type == "Constant"}
    return {
        name: numpy_helper.to_array(tensor)
        for name, tensor in constants.items()
        if len(tensor.dims) == 2 and tensor.data_type == TensorProto.FLOAT
    }


class Replacement:
    """The nodes that take the place of one."""

    def __init__(self, node: onnx.NodeProto) -> None:
        self._output = node.output[0]
        self._nodes: list[onnx.NodeProto] = []

    def add(self, operator: str, *inputs: str | np.ndarray | np.generic, **attributes: object) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"{self._output}/int8_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], None, None, None, None, **attributes))
        return output

    def _constant(self, value: np.ndarray | np.generic) -> str:
        return self.add("Constant", value=numpy_helper.from_array(np.array(value)))

    def finished(self) -> list[onnx.NodeProto]:
        self._nodes[-1].output[0] = self._output
        return self._nodes


def _matmul(node: onnx.NodeProto, matrix: np.ndarray) -> list[onnx.NodeProto]:
    new, x, zero = Replacement(node), node.input[0], np.uint8(ZERO_POINT)
    integers, column_scales = quantise_columns(matrix)
    largest = new.add("ReduceMax", new.add("Abs", x), axes=[-1])
    row_scales = new.add("Max", new.add("Div", largest, np.float32(LARGEST)), np.float32(LEAST_SCALE))
    rows = new.add("QuantizeLinear", new.add("Div", x, row_scales), np.float32(1), zero)
    sums = new.add("Cast", new.add("MatMulInteger", rows, integers, zero), to=TensorProto.FLOAT)
    new.add("Mul", new.add("Mul", sums, column_scales), row_scales)
    return new.finished()


def _look_up(node: onnx.NodeProto, table: np.ndarray) -> list[onnx.NodeProto]:
    new, ids = Replacement(node), node.input[1]
    scales = np.maximum(np.abs(table).max(1, keepdims=True) / LARGEST, LEAST_SCALE)
    rows = new.add("Gather", np.rint(table / scales).astype(np.int8), ids)
    new.add("Mul", new.add("Cast", rows, to=TensorProto.FLOAT), new.add("Gather", scales, ids))
    return new.finished()
