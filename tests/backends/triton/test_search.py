"""The fixed-shape search against the plain one. Without a GPU, its kernels run in Triton's interpreter."""

import weakref

import numpy as np
import pytest
import torch

pytest.importorskip("triton")

from nmt.backends.triton import fixed_search as gpu_step
from nmt.backends.triton import search as gpu_search
from nmt.backends.triton.search import GpuSearch
from nmt.config.schema import SpeedConfig
from nmt.errors import RunError
from nmt.search import hypotheses
from nmt.search.hypotheses import SearchTask
from nmt.search.steppers import NetworkStepper
from nmt.text.special import EOS
from nmt.translate.translator import Translator
from tests.backends.helpers import slow_after
from tests.search.helpers import (
    ARCHITECTURES,
    A,
    B,
    Stub,
    assert_same_hypotheses,
    beam_search,
    learned_model,
    options_of,
    random_model,
    random_network,
    random_tasks,
    translator_of,
    tree,
    word_pairs,
)


def compare(network, tasks, graphed, **options):
    device = network.output_table.device
    with torch.no_grad():
        expected = beam_search(NetworkStepper(network, device), tasks, **options)
        assert_same_hypotheses(graphed.search(tasks, options_of(**options)), expected)
    return expected


@pytest.fixture
def short(monkeypatch):
    """Few steps and small tiles, as the interpreter is slow."""
    monkeypatch.setattr(hypotheses, "SPARE_PIECES", 3)
    monkeypatch.setattr(gpu_search, "STEPS_PER_REPLAY", 1)
    monkeypatch.setattr(gpu_step, "TILE_KEYS", 4)


@pytest.mark.parametrize("settings", slow_after(1, ARCHITECTURES), ids=str)
def test_the_kernels_find_what_the_plain_search_does(short, device, settings):
    network = random_network(20, **settings).to(device)
    tasks = [SearchTask([5, 9, 7, 11, 4]), SearchTask([6])]
    compare(network, tasks, GpuSearch(network, device.type == "cuda"), beam=2, n_best=2, max_ratio=0)


def test_tiles_and_fillers_change_nothing(short, monkeypatch, device):
    monkeypatch.setattr(gpu_step, "LOGITS_TILE", 4)
    monkeypatch.setattr(gpu_search, "BATCH_SIZES", (3,))
    network = random_network(9, decoder_layers=1, heads=1).to(device)
    graphed = GpuSearch(network, device.type == "cuda")
    compare(network, [SearchTask([5, 8]), SearchTask([6])], graphed, beam=3, max_ratio=0.5)


@pytest.mark.parametrize(("chance", "expected", "steps"), [(0.3, [B] * 4, 5), (0.01, [A], 2)])
def test_the_kernels_stop_when_nothing_can_win_and_no_sooner(
    short, monkeypatch, device, chance, expected, steps
):
    """[A] ends first, and ahead. The run of B goes on at no cost, and wins if it started well enough."""
    branches = {(): {A: 1 - chance, B: chance}, (A,): {EOS: 0.8, A: 0.2}}
    stub = Stub(tree(branches | {(B,) * length: {B: 1.0} for length in (1, 2, 3)}))
    stub.start([[A]] * 4)

    def step(search):
        prediction = stub.step(search._parents.tolist(), search._tokens.tolist(), len(stub.rows))
        search._choose(prediction.log_probabilities.to(device))

    monkeypatch.setattr(gpu_step.FixedSearch, "step", step)
    graphed = GpuSearch(random_network(stub.size).to(device), graphs=False)
    with torch.no_grad():
        ((best,),) = graphed.search([SearchTask([A])], options_of(beam=2))
    assert (best.tokens, len(stub.rows)) == (expected, steps)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_new_weights_reach_the_step_and_diverged_ones_are_an_error(short, device):
    network = random_network(9, decoder_layers=1, heads=1).to(device)
    graphed, tasks = GpuSearch(network, device.type == "cuda"), [SearchTask([5, 8])]
    before = compare(network, tasks, graphed, beam=1, max_ratio=0)
    network.load_weights(random_network(9, seed=1, decoder_layers=1, heads=1).weights())
    graphed.weights.refresh()
    assert compare(network, tasks, graphed, beam=1, max_ratio=0) != before

    network.load_weights({name: weight * torch.nan for name, weight in network.weights().items()})
    graphed.weights.refresh()
    with pytest.raises(RunError, match="not numbers"), torch.no_grad():
        graphed.search(tasks, options_of(beam=1))


def test_a_history_is_read_back_along_its_parents():
    history = np.zeros((3, 3, 2), np.int32)
    history[:, 0] = [[7, 8], [EOS, 9], [EOS, 0]]
    history[:, 1] = [[0, 0], [0, 1], [1, 0]]
    history[:, 2] = np.array([[-1, -2], [-3, -3.5], [-3.75, -np.inf]], np.float32).view(np.int32)
    (found,) = gpu_search.read_history(history, 1, options_of(beam=2, n_best=2))
    assert [(h.tokens, list(h.log_probabilities), h.score) for h in found] == [
        ([8, 9], [-2, -1.5, -0.25], -1.25),
        ([7], [-1, -2], -1.5),
    ]


def test_graphs_die_before_the_next_capture_if_evicted_or_after_a_failed_one(short, monkeypatch):
    alive, held = weakref.WeakSet(), []

    class Graph:
        def replay(self):
            pass

    def capture(self, search, advance):
        held.append(len(alive))
        alive.add(graph := Graph())
        return [graph.replay] * 2

    monkeypatch.setattr(gpu_search, "MAX_SHAPES", 2)
    monkeypatch.setattr(gpu_search, "BATCH_SIZES", (1,))
    monkeypatch.setattr(gpu_search, "checked", list)
    monkeypatch.setattr(GpuSearch, "_capture", capture)
    for name in ("Stream", "graph_pool_handle"):
        monkeypatch.setattr(torch.cuda, name, lambda *_: None)
    tasks = [SearchTask([A] * length) for length in (5, 20, 40, 70)]
    search = GpuSearch(random_network(9), graphs=True)
    search.search(tasks[1:], options_of())
    assert held == [0, 1, 0] and len(alive) == 1
    monkeypatch.setattr(GpuSearch, "_capture", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        search.search(tasks[:1], options_of())
    assert not alive


@pytest.mark.gpu
@pytest.mark.parametrize(
    "settings", [{"width": 512}, {"width": 300, "heads": 3}, *ARCHITECTURES[1:3]], ids=str
)
def test_graphs_agree_with_the_plain_search_at_real_sizes(device, settings):
    network = random_network(9001, **settings).to(device)
    graphed = GpuSearch(network, graphs=True)
    for count, longest in ((1, 10), (40, 70), (1, 10)):
        tasks = random_tasks(count, longest, 9001)
        with torch.no_grad():
            expected = beam_search(NetworkStepper(network, device), tasks, max_ratio=0.1)
            found = graphed.search(tasks, options_of(max_ratio=0.1))
        same = [a[0].tokens == b[0].tokens for a, b in zip(found, expected, strict=True)]
        assert sum(same) >= 0.9 * count  # a near tie may fall either way


@pytest.mark.gpu
def test_a_learned_model_translates_on_the_gpu_as_on_the_cpu(monkeypatch, device):
    monkeypatch.setattr(gpu_search, "MAX_SHAPES", 2)
    sources, targets = map(list, zip(*word_pairs(5000, seed=999), strict=True))
    expected = translator_of(learned_model()).translate(sources)
    translator = Translator([random_model(**learned_model().card.model.model_dump())], device)
    assert translator.translate(sources[:20]) != expected[:20]
    translator.load_weights(learned_model().network.weights())
    for count in (20, 5000, 1, 20):
        same = [a == b for a, b in zip(translator.translate(sources[:count]), expected, strict=False)]
        assert sum(same) >= 0.98 * count
    (best,) = next(translator.search(sources[:1], attention=True))
    assert best.alignment
    assert sum(best.log_probabilities) == pytest.approx(
        next(translator.score(sources[:1], [best.text])).log_probability, abs=0.1
    )


@pytest.mark.gpu
@pytest.mark.parametrize(
    "options",
    [{"sample": True, "top_k": 1}, {"no_repeat": 2, "coverage_penalty": 0.1}, {"glossary": {"rot": "cat"}}],
)
@pytest.mark.parametrize("speed", [SpeedConfig(), SpeedConfig(fused=False)], ids=["fused", "plain"])
def test_options_that_the_graphs_lack_run_on_the_gpu(device, options, speed):
    lines = ["hund sieht katze", "rot baum", "blau"]
    expected = translator_of(learned_model()).translate(lines, **options)
    ensemble = Translator([learned_model(), learned_model()], device, speed=speed)
    assert ensemble.translate(lines, **options) == expected


def test_the_kernels_take_only_what_they_can_honour():
    offers, plain = GpuSearch(random_network(9), graphs=False).offers, [SearchTask([A])]
    assert offers(plain, options_of(beam=3, n_best=2, length_penalty=0.5, attention=True, tag="<x>"))
    assert not offers([SearchTask([A], prefix=[B])], options_of())
    for options in ({"sample": True}, {"no_repeat": 2}, {"coverage_penalty": 0.1}, {"beam": 17}):
        assert not offers(plain, options_of(**options))
