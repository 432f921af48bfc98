import pytest
import torch

from nmt.backends import choose as backends
from nmt.backends.choose import choose
from nmt.backends.cpu.stepper import CpuStepper
from nmt.config.schema import OptimizerConfig, SpeedConfig
from nmt.errors import UsageError
from nmt.model.attention import Attention
from nmt.model.loss import Objective
from nmt.training.optimizer import Optimizer
from tests.model.helpers import new_network, relative_error, sentences

SOURCE, TARGET = sentences([6, 1, 0, 3], size=7), sentences([2, 5, 0, 1], seed=1)


def test_loading_weights_refreshes_the_low_precision_copies():
    network, other = new_network(), new_network(seed=1)
    choose("Training", network, SpeedConfig(precision="bf16"))
    network.load_weights(other.weights())
    assert relative_error(network(SOURCE, TARGET), other(SOURCE, TARGET)) < 0.05


@pytest.fixture
def hopper(monkeypatch):
    """The meta device takes the choices of a GPU."""
    pytest.importorskip("triton")
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (9, 0))
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda device: "a GPU")
    monkeypatch.setattr(backends, "triton_obstacle", lambda device: None)


def test_a_t4_takes_the_fused_paths_in_fp32(hopper, monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (7, 5))
    said = "fused Triton kernels, fp32 (this GPU has no bf16), CUDA graphs"
    assert choose("Training", new_network().to("meta"), SpeedConfig()).description == said
    assert choose("Translating", new_network().to("meta"), SpeedConfig(graphs=False)).fused_search
    with pytest.raises(UsageError, match=r"speed\.precision"):
        choose("Training", new_network().to("meta"), SpeedConfig(precision="bf16"))


@pytest.mark.parametrize("activity", ["Training", "Translating"])
def test_a_gpu_without_triton_takes_plain_steps_and_the_log_says_why(hopper, monkeypatch, caplog, activity):
    monkeypatch.setattr(backends, "triton_obstacle", lambda device: "install this")
    with caplog.at_level("INFO"):
        assert not choose(activity, new_network().to("meta"), SpeedConfig()).fused_search
    assert "unfused time loops (install this)" in caplog.text


class Quiet(Attention):
    def score(self, query, keys):
        return super().score(query, keys) / 2


class Curious(Attention):
    def score(self, query, keys):
        return super().score(query, keys) / query.abs().max().item()


class CuriousOptimizer(Optimizer):
    def apply(self, norm):
        if norm < 10:
            super().apply(norm)


@pytest.mark.parametrize(
    ("attention", "optimizer", "graphs", "said"),
    [
        (Attention, Optimizer, True, "fused Triton kernels, bf16, CUDA graphs"),
        (Quiet, Optimizer, True, "CUDA graphs, plain PyTorch for Quiet"),
        (Curious, Optimizer, False, "no CUDA graphs (the changed code needs the host"),
        (Attention, CuriousOptimizer, False, "plain PyTorch for CuriousOptimizer"),
    ],
)
def test_changed_code_keeps_the_graphs_unless_it_reads_from_the_device(
    hopper, caplog, attention, optimizer, graphs, said
):
    network = new_network().to("meta")
    network.decoder.attention.__class__ = attention
    stepped = optimizer(network, OptimizerConfig(), 1.0)
    with caplog.at_level("INFO"):
        backend = choose("Training", network, SpeedConfig(), objective=Objective(), optimizer=stepped)
    assert backend.graphs == graphs and said in backend.description
    assert caplog.messages == [f"Training on a GPU: {backend.description}"]
    assert ("fused_step" in repr(stepped.step)) == (optimizer is Optimizer)


@pytest.mark.parametrize(("attention", "fused"), [(Attention, True), (Quiet, False)])
def test_the_fused_search_is_only_for_the_stock_decoder(hopper, attention, fused):
    network = new_network().eval().to("meta")
    network.decoder.attention.__class__ = attention
    backend = choose("Translating", network, SpeedConfig(graphs=False))
    assert (backend.fused_search is not None) == fused


@pytest.mark.parametrize("activity", ["Training", "Validating", "Translating"])
def test_the_stock_model_takes_every_fast_path_of_a_cpu(activity, caplog, library):
    with caplog.at_level("DEBUG"):
        backend = choose(activity, new_network(), SpeedConfig(precision="fp32"))
    assert caplog.messages == [f"{activity} on the CPU: native kernels ({library.instruction_set}), fp32"]
    assert isinstance(backend.stepper, CpuStepper) == (activity != "Training")
