import pytest
import torch

from nmt.backends.accelerator import Accelerator
from nmt.backends.cpu.accelerator import CpuAccelerator, quick_dropout
from nmt.model.layers import Dropout
from nmt.model.loss import Objective
from tests.backends.helpers import assert_backend_agrees
from tests.model.helpers import FAMILY, new_network, sentences

SOURCE, TARGET = sentences([6, 1, 0, 3], size=7), sentences([2, 5, 0, 1], seed=1)


@pytest.mark.parametrize("settings", FAMILY.values(), ids=FAMILY)
def test_cpu_loops_equal_plain(settings):
    assert_backend_agrees(new_network(**settings), CpuAccelerator, SOURCE, TARGET)


@pytest.mark.parametrize("settings", FAMILY.values(), ids=FAMILY)
def test_the_path_without_triton_equals_plain(settings, device):
    on_cudnn = device.type == "cuda" and "encoder_norm" in settings  # which multiplies in TF32
    assert_backend_agrees(
        new_network(**settings).to(device), Accelerator, SOURCE, TARGET, tolerance=0.02 if on_cudnn else 2e-4
    )


def test_cpu_loops_equal_plain_on_one_step_of_one_row():
    assert_backend_agrees(new_network(), CpuAccelerator, sentences([1]), sentences([1]))


@pytest.mark.parametrize("settings", [{}, {"attention": "dot", "bridge": True}, {"decoder_cell": "gru"}])
def test_cpu_loops_in_bf16_stay_near_plain_fp32(settings):
    assert_backend_agrees(
        new_network(**settings), CpuAccelerator, SOURCE, TARGET, dtype=torch.bfloat16, tolerance=0.15
    )


@pytest.mark.parametrize("rdrop", [0.0, 2.5])
def test_logits_in_chunks_equal_logits_at_once(rdrop, monkeypatch):
    monkeypatch.setattr(CpuAccelerator, "logits_at_once", 3 * 23)
    network = new_network(word_dropout=0.4)  # so that R-Drop's two passes differ
    assert_backend_agrees(network, CpuAccelerator, SOURCE, TARGET, Objective(0.1, rdrop))


def test_cpu_dropout_drops_its_share_independently_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = quick_dropout(Dropout(0.3), torch.ones(401, 499)).flatten()
    assert dropped.unique().tolist() == pytest.approx([0, 1 / 0.7])
    assert dropped.mean().item() == pytest.approx(1, abs=0.01)
    assert (dropped[1:] * dropped[:-1]).mean().item() == pytest.approx(1, abs=0.02)
