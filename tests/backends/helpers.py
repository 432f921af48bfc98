import copy

import pytest
import torch

from nmt.model.loss import Objective
from tests.model.helpers import relative_error


def slow_after(count, cases):
    """Triton's interpreter takes seconds a case, so without a GPU only the first few run by default."""
    marks = [] if torch.cuda.is_available() else [pytest.mark.slow]
    return [pytest.param(case, marks=marks * (n >= count)) for n, case in enumerate(cases)]


def install(network, accelerator, dtype):
    """Without the chooser, and so whatever the fingerprints say."""
    network.source_embedding.precision = network.target_embedding.precision = dtype
    return accelerator(network, dtype, changed=())


def assert_backend_agrees(
    plain, backend, source, target, objective=None, dtype=torch.float32, tolerance=2e-4
):
    """Outputs, loss and every gradient with `backend` equal those of plain fp32 PyTorch."""
    objective = objective or Objective(smoothing=0.1)
    device, fast = plain.output_table.device, copy.deepcopy(plain)
    install(fast, backend, dtype)
    source, target = source.to(device), target.to(device)
    results = []
    for network in plain, fast:
        torch.manual_seed(1)
        with torch.no_grad():
            states = network(source, target)
        loss = network.backpropagate(source, target, objective)
        results.append({"states": states, "loss": loss} | {n: w.grad for n, w in network.named_parameters()})
    expected, actual = results
    errors = {name: relative_error(actual[name], expected[name]) for name in expected}
    assert {name: error for name, error in errors.items() if not error < tolerance} == {}
