"""The Triton backend against plain PyTorch: on a GPU if there is one, else in Triton's interpreter."""

import pytest
import torch

pytest.importorskip("triton")

from nmt.backends.accelerator import Accelerator
from nmt.backends.triton import attention, loss
from nmt.backends.triton.accelerator import TritonAccelerator
from nmt.model.attention import Attention
from nmt.model.loss import Objective
from tests.backends.helpers import assert_backend_agrees, slow_after
from tests.model.helpers import FAMILY, GRU, new_network, sentences


@pytest.mark.parametrize("settings", slow_after(1, FAMILY.values()), ids=FAMILY)
def test_fused_equals_plain_with_odd_sizes_and_short_and_empty_rows(settings, device):
    network = new_network(**settings).to(device)
    assert_backend_agrees(network, TritonAccelerator, sentences([4, 1, 0]), sentences([2, 3, 0], seed=1))


@pytest.mark.parametrize("settings", [{}, GRU], ids=["lstm", "gru"])
def test_fused_equals_plain_on_one_step_of_one_row(settings, device):
    network = new_network(**settings).to(device)
    assert_backend_agrees(network, TritonAccelerator, sentences([1]), sentences([1]))


@pytest.mark.slow
def test_attention_over_several_tiles_equals_plain(device, monkeypatch):
    monkeypatch.setattr(attention, "TILE_KEYS", 1)
    network = new_network(encoder_layers=1, decoder_layers=1).to(device)
    assert_backend_agrees(network, TritonAccelerator, sentences([5, 2]), sentences([2, 2]))


@pytest.mark.parametrize("rdrop", [0.0, 2.5])
def test_loss_over_several_tiles_equals_plain(rdrop, device, monkeypatch):
    monkeypatch.setattr(loss, "LARGEST_TILE", 256)
    torch.manual_seed(0)
    logits, objective = 3 * torch.randn(6, 601, device=device), Objective(0.1, rdrop)
    gold, expected = torch.tensor([600, 600, 0, 0, 7, 7], device=device), logits.clone()
    expected_loss = Accelerator.replace_by_gradient(None, expected, gold, objective)
    torch.testing.assert_close(
        TritonAccelerator.replace_by_gradient(None, logits, gold, objective), expected_loss
    )
    torch.testing.assert_close(logits, expected)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("settings", "pieces", "longest"),
    [
        ({"width": 512}, 8000, 40),
        ({"width": 300} | GRU, 128_000, 20),
        ({"width": 1024, "heads": 1}, 8000, 1024),
    ],
    ids=["512", "300 with 128,000 pieces", "1,024 with 1,024 positions"],
)
def test_bf16_kernels_at_full_size_equal_plain_fp32(settings, pieces, longest, device):
    network = new_network(pieces, encoder_layers=1, **settings).to(device)
    source, target = sentences([longest, 17, 1, 0] * 4, pieces), sentences([9, 12, 1, 0] * 4, pieces, seed=1)
    assert_backend_agrees(network, TritonAccelerator, source, target, dtype=torch.bfloat16, tolerance=0.08)


class Halved(Attention):
    def score(self, query, keys):
        return super().score(query, keys) / 2


def test_changed_parts_run_plain_between_the_kernels(device):
    network = new_network(encoder_layers=1).to(device)
    network.decoder.attention.__class__ = Halved
    network.target_embedding.register_forward_hook(lambda module, inputs, output: output.tanh())

    def partly(fast, dtype, changed):
        return TritonAccelerator(fast, dtype, {fast.decoder.attention, fast.target_embedding})

    assert_backend_agrees(network, partly, sentences([4, 1]), sentences([2, 3], seed=1))
