import pytest
import torch

from nmt.backends.cpu import stepper as cpu_stepper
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


@pytest.mark.parametrize("settings", ARCHITECTURES, ids=str)
@torch.no_grad()
def test_the_cpu_stepper_finds_what_the_plain_one_does(monkeypatch, settings):
    monkeypatch.setattr(cpu_stepper, "MAX_KEPT", 600)  # some pieces are then too rare to keep
    monkeypatch.setattr(cpu_stepper, "ROWS_PER_STEP", 1)  # and the sources are encoded in groups
    network, tasks = random_network(20, **settings), random_tasks(6, 7, 20)
    fast, plain = CpuStepper(network), NetworkStepper(network, CPU)
    options = {"n_best": 3, "coverage_penalty": 0.1, "max_ratio": 0.5}
    assert_same_hypotheses(beam_search(fast, tasks, **options), beam_search(plain, tasks, **options))

    sources = [task.source for task in tasks]
    for found, expected in zip(
        *(replay_attention(one, sources, sources[::-1]) for one in (fast, plain)), strict=True
    ):
        assert found == pytest.approx(expected, abs=1e-4)
        assert found.sum(1) == pytest.approx(1, abs=1e-4)
