import pytest
import torch

from nmt.backends import choose as backends
from nmt.backends.choose import choose, choose_precision, triton_obstacle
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


def test_an_old_gpu_gets_fp32_without_triton_and_is_told_why(monkeypatch):
    gpu = torch.device("cuda", 0)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (7, 5))
    monkeypatch.setattr(backends, "find_spec", lambda name: True)
    assert choose_precision(gpu, SpeedConfig()) == (torch.float32, "fp32 (this GPU has no bf16)")
    assert "too old" in triton_obstacle(gpu)
    with pytest.raises(UsageError, match=r"speed\.precision"):
        choose_precision(gpu, SpeedConfig(precision="bf16"))
    monkeypatch.setattr(backends, "find_spec", lambda name: None)
    assert triton_obstacle(gpu) == "Triton is not installed"


def test_a_gpu_without_a_c_compiler_trains_without_triton(monkeypatch, tmp_path):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (9, 0))
    monkeypatch.setattr(backends, "find_spec", lambda name: True)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CC", raising=False)
    assert "C compiler" in triton_obstacle(torch.device("cuda", 0))


@pytest.fixture
def hopper(monkeypatch):
    """The meta device takes the choices of a GPU."""
    pytest.importorskip("triton")
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (9, 0))
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda device: "a GPU")
    monkeypatch.setattr(backends, "triton_obstacle", lambda device: None)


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
