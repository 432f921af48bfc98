import warnings

import pytest
import torch

from nmt.backends.cpu import stepper as cpu_stepper
from nmt.backends.cpu.matmuls import Int8Matmuls, PackedMatmuls, has_int8_matmuls
from nmt.backends.cpu.stepper import CpuStepper
from nmt.search.steppers import NetworkStepper, replay_attention
from tests.search.helpers import (
    ARCHITECTURES,
    CPU,
    assert_same_hypotheses,
    beam_search,
    random_network,
    random_tasks,
)

needs_int8 = pytest.mark.skipif(not has_int8_matmuls(), reason="needs oneDNN and AVX2")


@pytest.mark.parametrize("settings", ARCHITECTURES, ids=str)
@torch.no_grad()
def test_the_cpu_stepper_finds_what_the_plain_one_does(monkeypatch, settings):
    monkeypatch.setattr(cpu_stepper, "MAX_KEPT", 600)  # some pieces are then too rare to keep
    monkeypatch.setattr(cpu_stepper, "ROWS_PER_STEP", 1)  # and the sources are encoded in groups
    network, tasks = random_network(20, **settings), random_tasks(6, 7, 20)
    fast, plain = CpuStepper(network, PackedMatmuls()), NetworkStepper(network, CPU)
    options = {"n_best": 3, "coverage_penalty": 0.1, "max_ratio": 0.5}
    assert_same_hypotheses(beam_search(fast, tasks, **options), beam_search(plain, tasks, **options))

    sources = [task.source for task in tasks]
    for found, expected in zip(
        *(replay_attention(one, sources, sources[::-1]) for one in (fast, plain)), strict=True
    ):
        assert found == pytest.approx(expected, abs=1e-4)
        assert found.sum(1) == pytest.approx(1, abs=1e-4)


@needs_int8
@pytest.mark.parametrize("shape", [(1, 8, 8), (13, 300, 77)])
def test_int8_matmuls_are_close_and_use_nothing_deprecated(shape):
    rows, inputs, outputs = shape
    torch.manual_seed(0)
    x, weight = torch.randn(2, rows, inputs) * torch.rand(rows, 1), torch.randn(2, outputs, inputs)
    with warnings.catch_warnings(action="error"):
        found = Int8Matmuls().matmul(x, weight)
    assert ((found - x @ weight.mT).norm(dim=-1) < 0.03 * found.norm(dim=-1)).all()


@needs_int8
def test_int8_matmuls_do_not_overflow_or_depend_on_other_rows():
    x, weight, ops = torch.tensor([[1.0], [-1000.0], [0.0]]).expand(3, 64), torch.ones(16, 64), Int8Matmuls()
    assert ops.matmul(x, weight)[:, 0].tolist() == pytest.approx([64, -64000, 0], rel=1e-4)
    assert torch.equal(ops.matmul(x[:1], weight), ops.matmul(x, weight)[:1])
