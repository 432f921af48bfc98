import random
import re
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
import torch
from onnxruntime import InferenceSession, SessionOptions

from nmt.export.check import QUANTISING, ROUNDING, check_graphs
from nmt.export.exporter import TEMPLATE
from nmt.export.int8 import quantise_columns, quantised
from nmt.export.tracing import trace_graphs
from nmt.model.cells import CELLS, LstmCell
from nmt.model.cells.base import RecurrentState
from nmt.text.special import BOS
from tests.model.helpers import FAMILY, new_network, sentences


def sessions(graphs):
    options = SessionOptions()
    options.intra_op_num_threads = 1
    encoder, decoder = (InferenceSession(graph.SerializeToString(), options) for graph in graphs)
    return SimpleNamespace(encoder=encoder, decoder=decoder)


def first_step(exported, source):
    keys, values, lengths, state = exported.encoder.run(None, {"source": source.T.numpy()})
    inputs = {"previous": np.full(len(state), BOS), "position": np.array(0), "state": state}
    inputs |= {"sentences": np.arange(len(state)), "keys": keys, "values": values, "lengths": lengths}
    return exported.decoder.run(None, inputs)[0]


def drawn_settings(seed):
    rng = random.Random(seed)
    switches = ("encoder_norm", "decoder_norm", "bidirectional", "bridge", "coverage", "tie_embeddings")
    settings = {name: rng.random() < 0.5 for name in switches}
    settings |= {f"{side}_cell": rng.choice(list(CELLS)) for side in ("encoder", "decoder")}
    settings |= {f"{side}_layers": rng.randint(1, 3) for side in ("encoder", "decoder")}
    settings |= {"self_attention_layers": rng.randint(0, 2), "attention": rng.choice(["additive", "dot"])}
    heads = rng.choice([1, 2, 3, 5, 7])  # among them the sizes of the traced example
    return settings | {
        "heads": heads,
        "width": heads * rng.choice([8, 10]),
        "target_pieces": rng.choice([None, 31]),
    }


@pytest.mark.parametrize(
    "settings",
    [
        pytest.param(FAMILY["plain steps"], id="rnn, coverage, self-attention"),
        pytest.param(
            FAMILY["lstm without norm, bridged, dot"], id="lstm, bridged, dot", marks=pytest.mark.slow
        ),
        pytest.param(
            FAMILY["gru, bridged"] | {"target_pieces": 31, "dropout": 0.3}, id="gru, two vocabularies"
        ),
        *(pytest.param(drawn_settings(seed), id=str(seed), marks=pytest.mark.slow) for seed in range(8)),
        *(pytest.param(drawn_settings(seed), id=str(seed), marks=pytest.mark.long) for seed in range(8, 100)),
    ],
)
def test_every_family_gives_the_plain_models_probabilities(settings):
    network = new_network(**settings)
    graphs = trace_graphs(network)
    assert network.training and "matmul" not in vars(network)
    network.eval()
    for graph in (*graphs, *map(quantised, graphs)):
        onnx.checker.check_model(graph, full_check=True)
    assert check_graphs(map(onnx.ModelProto.SerializeToString, graphs), network, ROUNDING).mean < 1e-5
    assert (
        1e-4
        < check_graphs(
            map(onnx.ModelProto.SerializeToString, map(quantised, graphs)), network, QUANTISING
        ).mean
        < 0.05
    )


@pytest.fixture(scope="module")
def traced():
    network = new_network(pieces=500, width=64, encoder_layers=1, self_attention_layers=1).eval()
    return network, trace_graphs(network)


@pytest.mark.parametrize("lengths", [[1], [1100, 2], [3, 1, 2] * 100])
def test_the_graphs_take_any_batch_and_length(traced, lengths):
    network, graphs = traced
    source = sentences(lengths)
    with torch.no_grad():
        expected = network.logits(network(source, source[:1]))[0].log_softmax(-1)
    np.testing.assert_allclose(first_step(sessions(graphs), source), expected, atol=1e-3)


def test_the_graphs_are_as_the_page_describes_them(traced):
    exported, fixed = sessions(traced[1]), {"H": 64, "V": 500, "W": 5 * 64}
    described = re.findall(r"\| `(\w+)` \| (\w+) \| (.*?) \|", TEMPLATE.read_text("utf-8"))
    ports = [
        port
        for each in (exported.encoder, exported.decoder)
        for port in each.get_inputs() + each.get_outputs()
    ]
    for (name, kind, shape), real in zip(described, ports, strict=True):
        assert (real.name, real.type) == (name, f"tensor({kind.removesuffix('32')})")
        sizes = [size if isinstance(size, int) else None for size in real.shape]
        assert sizes == [fixed.get(axis) for axis in shape if axis.isupper()]


def test_int8_leaves_no_float_matrix_and_no_row_depends_on_its_batch(traced):
    graphs = [quantised(graph) for graph in traced[1]]
    assert all(
        small.ByteSize() < 0.4 * large.ByteSize() for small, large in zip(graphs, traced[1], strict=True)
    )
    (loop,) = (node for node in graphs[0].graph.node if node.op_type == "Scan")
    for graph in (onnx.helper.get_node_attr_value(loop, "body"), graphs[1].graph):
        assert {node.op_type for node in graph.node} & {"MatMul", "MatMulInteger"} == {"MatMulInteger"}
    exported, source = sessions(graphs), sentences([6, 6, 6, 6])
    np.testing.assert_allclose(
        first_step(exported, source)[:1], first_step(exported, source[:, :1]), atol=1e-4
    )


def test_no_pair_of_int8_weights_can_overflow_a_16_bit_sum():
    matrix = np.random.default_rng(0).normal(size=(33, 200)).astype(np.float32)
    matrix[:, 0], matrix[:, 1] = 0, 1
    integers, scales = quantise_columns(matrix)
    assert 255 * np.abs(integers[:32].astype(int).reshape(16, 2, -1).sum(1)).max() < 2**15
    assert (np.abs(integers * scales - matrix) <= 0.5001 * scales).all()


@pytest.mark.slow
def test_an_edited_cell_is_exported_as_edited(monkeypatch):
    class CoupledCell(LstmCell):
        def step(self, z, state, context=None):
            gates = self.gate_norm(z + self.recur(state.output, context, self.recurrent_weight))
            i, _, o, u = gates.chunk(4, -1)
            c = state.cell_state.lerp(u.tanh(), i.sigmoid())
            return RecurrentState((o.sigmoid() * self.carry_norm(c).tanh()).to(z.dtype), c)

    monkeypatch.setitem(CELLS, "lstm", CoupledCell)
    network = new_network(encoder_layers=1, decoder_layers=1).eval()
    assert (
        check_graphs(map(onnx.ModelProto.SerializeToString, trace_graphs(network)), network, ROUNDING).mean
        < 1e-5
    )
