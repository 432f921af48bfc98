import pytest
import torch

from nmt.backends.cpu.accelerator import NativeAccelerator
from nmt.config.schema import OptimizerConfig
from nmt.training.optimizer import Optimizer
from tests.backends.helpers import install
from tests.model.helpers import new_network
from tests.training.test_optimizer import SETTINGS


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("settings", SETTINGS.values(), ids=SETTINGS)
def test_the_native_optimiser_equals_plain_and_keeps_the_shadows(library, three_threads, settings, dtype):
    networks = [new_network(encoder_layers=1, decoder_layers=1) for _ in range(2)]
    plain, native = (Optimizer(network, OptimizerConfig(**settings), 0.5) for network in networks)
    accelerator = install(networks[1], NativeAccelerator, dtype)
    accelerator.speed_up_optimizer(native)
    assert "apply" in vars(native)
    for step, size in enumerate([1.0, 0.01, torch.nan, 3.0, torch.inf, 0.02], 1):
        sums = size * torch.randn_like(plain.sums)
        for optimizer in plain, native:
            optimizer.sums.copy_(sums)
            optimizer.rate.fill_(0.01 * step)
            optimizer.step()
        assert not native.sums.any()
    torch.testing.assert_close(native.state(), plain.state(), atol=2e-6, rtol=1e-4)
    assert native.totals().skipped == 2
    for weight in networks[1].parameters():
        assert torch.equal(accelerator.weights.operand(weight), weight.to(dtype))
