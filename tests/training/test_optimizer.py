import numpy as np
import pytest
import torch
from torch import nn

from nmt.config.schema import OptimizerConfig
from nmt.training.optimizer import Optimizer

SETTINGS = {
    "rmsprop": {"average": 0.2},
    "rmsprop, no momentum, value clipping": {"momentum": 0.0, "clip_norm": None, "clip_value": 0.3},
    "adam": {"name": "adam"},
}


def new_layer(device):
    torch.manual_seed(0)
    return nn.Linear(37, 30).to(device)


@pytest.mark.parametrize("settings", SETTINGS.values(), ids=SETTINGS)
def test_steps_follow_the_formula(settings, device):
    config, layer, rng = OptimizerConfig(**settings), new_layer(device), np.random.default_rng(0)
    optimizer = Optimizer(layer, config, 0.5)

    def flat(named):
        return np.concatenate([named[name].detach().cpu().double().flatten() for name in ("weight", "bias")])

    w = average = flat(layer.state_dict())
    square = momentum = 0
    decay = np.r_[np.full(37 * 30, config.weight_decay), np.zeros(30)]
    for t, size in enumerate([1.0, 0.01, 3.0, 0.02], 1):
        g, rate = size * rng.standard_normal(len(w)), 0.01 * t
        layer.weight.grad += torch.tensor(g[:-30], device=device).view(30, 37)
        layer.bias.grad += torch.tensor(g[-30:], device=device)
        optimizer.rate.fill_(rate)
        optimizer.step()
        g = g / 2 * min(1, (config.clip_norm or np.inf) / np.linalg.norm(g / 2))
        g = g.clip(-(config.clip_value or np.inf), config.clip_value or np.inf)
        square = config.rho * square + (1 - config.rho) * g**2
        root, beta = np.sqrt(square / (1 - config.rho**t)) + 1e-9, config.momentum
        momentum = beta * momentum + (1 - beta) * (g if config.name == "adam" else g / root)
        w = w - rate * ((momentum / (1 - beta**t) / root if config.name == "adam" else momentum) + decay * w)
        average = average + max(1 - config.average, 9 / (9 + t)) * (w - average)
    np.testing.assert_allclose(flat(layer.state_dict()), w, atol=2e-6)
    np.testing.assert_allclose(flat(optimizer.by_name(optimizer.average)), average, atol=2e-6)


@pytest.mark.parametrize("poison", [np.nan, np.inf])
def test_an_update_that_is_not_finite_is_skipped_whole(poison, device):
    optimizer = Optimizer(new_layer(device), OptimizerConfig(), 1.0)
    optimizer.rate.fill_(0.1)
    optimizer.sums.fill_(2.0)
    optimizer.step()
    before = optimizer.state()
    optimizer.sums.fill_(1.0)[5] = poison
    optimizer.step()
    assert [name for name, value in optimizer.state().items() if not torch.equal(value, before[name])] == [
        "totals"
    ]
    totals = optimizer.totals()
    assert (totals.loss, totals.applied, totals.skipped) == (2.0, 1, 1)
    assert not optimizer.sums.any()
