import pytest
import torch

pytest.importorskip("triton")

from nmt.backends.triton.accelerator import TritonAccelerator
from nmt.config.schema import OptimizerConfig
from nmt.training.optimizer import Optimizer
from tests.backends.helpers import install
from tests.model.helpers import new_network
from tests.training.test_optimizer import SETTINGS


@pytest.mark.parametrize("settings", SETTINGS.values(), ids=SETTINGS)
def test_the_fused_optimiser_equals_the_plain_one_and_keeps_the_shadows(settings, device):
    networks = [new_network(encoder_layers=1, decoder_layers=1).to(device) for _ in range(2)]
    plain, fused = (Optimizer(network, OptimizerConfig(**settings), 0.5) for network in networks)
    accelerator = install(networks[1], TritonAccelerator, torch.float16)
    accelerator.speed_up_optimizer(fused)
    for step, size in enumerate([1.0, 0.01, torch.nan, 3.0, torch.inf, 0.02, 1.0, 1.0], 1):
        sums = size * torch.randn_like(plain.sums)
        sums[-1] = {7: torch.nan, 8: -torch.inf}.get(step, sums[-1])  # only the loss is bad
        for optimizer in plain, fused:
            optimizer.sums.copy_(sums)
            optimizer.rate.fill_(0.01 * step)
            optimizer.step()
        torch.testing.assert_close(fused.state(), plain.state(), atol=2e-6, rtol=1e-4)
        assert not fused.sums.any()
    assert fused.totals().skipped == 4
    assert all(torch.equal(shadow, weight.half()) for weight, shadow in accelerator.weights.shadows.items())
