import pytest
import torch

from nmt.backends import choose as backends
from nmt.backends.accelerator import FastOps
from nmt.backends.choose import accelerate, choose_precision, triton_obstacle
from nmt.backends.cpu.accelerator import CpuOps
from nmt.backends.weights import Weights
from nmt.config.schema import SpeedConfig
from nmt.errors import UsageError
from nmt.model.loss import Objective
from tests.model.helpers import FAMILY, assert_backend_agrees, new_network, relative_error, sentences

SOURCE, TARGET = sentences([6, 1, 0, 3], size=7), sentences([2, 5, 0, 1], seed=1)
CPU = torch.device("cpu")


@pytest.mark.parametrize("settings", FAMILY.values(), ids=FAMILY)
def test_cpu_loops_equal_plain(settings):
    assert_backend_agrees(new_network(**settings), CpuOps, SOURCE, TARGET)


@pytest.mark.parametrize("settings", FAMILY.values(), ids=FAMILY)
def test_the_path_without_triton_equals_plain(settings, device):
    on_cudnn = device.type == "cuda" and "encoder_norm" in settings  # which multiplies in TF32
    assert_backend_agrees(
        new_network(**settings).to(device), FastOps, SOURCE, TARGET, tolerance=0.02 if on_cudnn else 2e-4
    )


def test_cpu_loops_equal_plain_on_one_step_of_one_row():
    assert_backend_agrees(new_network(), CpuOps, sentences([1]), sentences([1]))


@pytest.mark.parametrize("settings", [{}, {"attention": "dot", "bridge": True}, {"decoder_cell": "gru"}])
def test_cpu_loops_in_bf16_stay_near_plain_fp32(settings):
    assert_backend_agrees(
        new_network(**settings), CpuOps, SOURCE, TARGET, dtype=torch.bfloat16, tolerance=0.15
    )


@pytest.mark.parametrize("rdrop", [0.0, 2.5])
def test_logits_in_chunks_equal_logits_at_once(rdrop, monkeypatch):
    monkeypatch.setattr(CpuOps, "logits_at_once", 3 * 23)
    network = new_network(word_dropout=0.4)  # so that R-Drop's two passes differ
    assert_backend_agrees(network, CpuOps, SOURCE, TARGET, Objective(0.1, rdrop))


def test_cpu_dropout_drops_its_share_independently_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = CpuOps(Weights(torch.float32)).dropout(torch.ones(401, 499), 0.3).flatten()
    assert dropped.unique().tolist() == pytest.approx([0, 1 / 0.7])
    assert dropped.mean().item() == pytest.approx(1, abs=0.01)
    assert (dropped[1:] * dropped[:-1]).mean().item() == pytest.approx(1, abs=0.02)


def test_loading_weights_refreshes_the_low_precision_copies():
    network, other = new_network(), new_network(seed=1)
    accelerate(network, CPU, SpeedConfig(precision="bf16"))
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
