import copy

import pytest
import torch

from nmt.backends.choose import choose
from nmt.backends.cpu.accelerator import CpuAccelerator, NativeAccelerator
from nmt.config.schema import SpeedConfig
from nmt.model.loss import Objective
from tests.backends.helpers import assert_backend_agrees, install
from tests.model.helpers import FAMILY, new_network, sentences

SOURCE, TARGET = sentences([6, 1, 0, 3], size=7), sentences([2, 5, 0, 1], seed=1)
LONG_SOURCE, LONG_TARGET = sentences([19, 1, 0, 17, 8]), sentences([2, 4, 0, 1, 3], seed=1)
SHALLOW = {"encoder_layers": 1, "decoder_layers": 1}
ODD = {  # every loop has whole vectors and a rest, on each instruction set
    "additive": SHALLOW | {"width": 38},
    "dot, bridged": SHALLOW | {"width": 54, "heads": 3, "attention": "dot", "bridge": True},
    "without norm": SHALLOW | {"width": 18, "heads": 1, "encoder_norm": False, "decoder_norm": False},
}


@pytest.fixture(params=[True, False], ids=["own matmul", "torch's matmul"])
def each_matmul(request, monkeypatch):
    monkeypatch.setattr("nmt.backends.cpu.accelerator.beats_torch", lambda *_: request.param)


@pytest.mark.parametrize("settings", FAMILY.values(), ids=FAMILY)
def test_the_kernels_equal_plain(settings, each_matmul):
    assert_backend_agrees(new_network(**settings), NativeAccelerator, SOURCE, TARGET)


@pytest.mark.parametrize("settings", ODD.values(), ids=ODD)
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 2e-5), (torch.bfloat16, 0.05)], ids=str)
def test_the_kernels_equal_plain_at_odd_sizes(library, three_threads, settings, dtype, tolerance):
    network = new_network(**settings)
    assert_backend_agrees(network, NativeAccelerator, LONG_SOURCE, LONG_TARGET, None, dtype, tolerance)


def test_the_kernels_equal_plain_on_one_step_of_one_row(library, three_threads):
    assert_backend_agrees(new_network(), NativeAccelerator, sentences([1]), sentences([1]))


def test_a_batch_of_padding_has_no_loss_and_no_gradient(each_matmul):
    network, padding = new_network(), sentences([0, 0], size=3)
    install(network, NativeAccelerator, torch.float32)
    assert network.backpropagate(padding, padding, Objective(0.1)) == 0
    assert not any(weight.grad.any() for weight in network.parameters())


@pytest.mark.parametrize("settings", [{}, {"decoder_cell": "gru"}])
def test_deep_networks_in_bf16_stay_near_plain_fp32(settings):
    assert_backend_agrees(
        new_network(**settings), NativeAccelerator, SOURCE, TARGET, None, torch.bfloat16, 0.15
    )


@pytest.mark.parametrize("rdrop", [0.0, 2.5])
@pytest.mark.parametrize("backend", [NativeAccelerator, CpuAccelerator])
def test_logits_in_chunks_equal_logits_at_once(backend, rdrop, monkeypatch):
    monkeypatch.setattr(backend, "logits_at_once", 3 * 23)
    network = new_network(word_dropout=0.4)  # so that R-Drop's two passes differ
    assert_backend_agrees(network, backend, SOURCE, TARGET, Objective(0.1, rdrop))


def test_real_threads_repeat_to_the_bit_and_agree_with_one(three_threads):
    network, gradients = new_network(**ODD["additive"]), []
    try:
        for threads in 3, 3, 1:
            torch.set_num_threads(threads)
            install(twin := copy.deepcopy(network), NativeAccelerator, torch.float32)
            twin.backpropagate(SOURCE, TARGET, Objective(0.1))
            gradients.append(torch.cat([weight.grad.flatten() for weight in twin.parameters()]))
    finally:
        torch.set_num_threads(1)
    assert torch.equal(gradients[0], gradients[1])
    torch.testing.assert_close(gradients[0], gradients[2])


def test_without_the_library_training_is_the_same_and_says_why(monkeypatch):
    results = []
    for setting in "portable", "none":
        monkeypatch.setenv("NMT_ISA", setting)
        network = new_network(dropout=0.3)
        said = choose("Training", network, SpeedConfig(precision="fp32")).description
        loss = network.backpropagate(SOURCE, TARGET, Objective(0.1))
        results.append([loss, *(weight.grad for weight in network.parameters())])
    assert said == "unfused time loops (NMT_ISA is none), fp32"
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)
