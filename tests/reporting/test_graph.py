import json
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import pytest
import torch

from nmt.reporting.graph import dot_graph, trace
from tests.search.helpers import random_model

needs_graphviz = pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")

FAMILY = [
    {},
    {"encoder_cell": "gru", "decoder_cell": "rnn", "bidirectional": False, "tie_embeddings": False},
    {"bridge": True, "self_attention_layers": 1, "attention": "dot", "coverage": True, "heads": 3},
]


def render(model, form):
    finished = subprocess.run(["dot", f"-T{form}"], input=dot_graph(model).encode(), capture_output=True)
    assert (finished.returncode, finished.stderr) == (0, b"")
    return finished.stdout


def test_the_trace_finds_the_flow_and_shapes_of_a_small_network():
    network = random_model(encoder_layers=1, decoder_layers=1).network
    layer, first, attention = "encoder.layers.0", "decoder.layers.0", "decoder.attention"
    assert trace(network).edges == {
        ("source", "source_embedding"): "S × B",
        ("source_embedding", f"{layer}.cell"): "S × B × 12",
        (f"{layer}.cell", f"{layer}.merge"): "S × B × 24",
        ("source_embedding", f"{layer}.#0"): "S × B × 12",
        (f"{layer}.merge", f"{layer}.#0"): "S × B × 12",
        (f"{layer}.#0", "encoder.norm"): "S × B × 12",
        ("encoder.norm", f"{attention}.keys"): "S × B × 12",
        ("encoder.norm", attention): "S × B × 12",
        (f"{attention}.keys", attention): "S × B × 12",
        ("target", "target_embedding"): "T × B",
        ("target_embedding", first): "T × B × 12",
        (first, attention): "B × 12",
        (attention, first): "B × 12",
        (first, "decoder.output"): "T × B × 12",
        (attention, "decoder.output"): "T × B × 12",
        ("decoder.output", "decoder.norm"): "T × B × 12",
        ("decoder.norm", "logits"): "T × B × 12",
        ("logits", "scores"): f"T × B × {len(network.output_table)}",
    }


def test_tracing_leaves_the_network_as_it_was():
    network, ids = random_model().network, torch.tensor([[5], [3]])
    before = network(ids, ids)
    trace(network)
    assert torch.equal(network(ids, ids), before)
    assert not any("forward" in vars(module) for module in network.modules())


@pytest.mark.parametrize("settings", FAMILY)
def test_every_weight_is_in_a_block_that_is_fed_and_read(settings):
    network = random_model(**settings).network
    tails, heads = map(set, zip(*trace(network).edges, strict=True))
    assert (tails - heads, heads - tails) == ({"source", "target"}, {"scores"})
    names = network.weights().keys() - {"untied_weight"}
    assert all(any(name.startswith(f"{block}.") for block in heads) for name in names)


@needs_graphviz
@pytest.mark.parametrize("settings", FAMILY)
def test_graphviz_nests_the_layers_in_their_parts(settings):
    graph = json.loads(render(random_model(encoder_layers=2, decoder_layers=3, **settings), "json"))
    objects = graph["objects"]
    inside = {
        each["label"]: [objects[index]["label"] for index in each.get("subgraphs", [])] for each in objects
    }
    assert inside["encoder"][:2] == ["layer 1", "layer 2"]
    assert inside["decoder"] == ["layer 1", "layer 2", "layer 3", "attention"]
    assert "\\N" not in inside  # the label of a node that only an edge names
    assert all("×" in edge["label"] for edge in graph["edges"])


@needs_graphviz
def test_language_names_stay_text_in_the_picture():
    model, langs = random_model(), ('a"];x->y[\\N\\', "<b>&amp;语")
    picture = render(replace(model, card=model.card.model_copy(update={"langs": langs})), "svg")
    assert " → ".join(langs) in ElementTree.fromstring(picture).itertext()
