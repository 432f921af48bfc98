"""Real training processes are killed, or denied their writes, at seeded moments.

NMT_FAULTS=50 tries that many kills, and as many failed writes.
"""

import functools
import os
import random
import signal

import pytest

from nmt.storage.model_folder import load_model
from tests.training.helpers import Tiny, assert_same_run, exit_status, start_process

pytest.importorskip("resource", reason="the faults are POSIX's")
from tests.training.faults import train_with_fault

TRIALS = int(os.environ.get("NMT_FAULTS", 6))
SETTINGS = ("validation.every=3", "training.checkpoint_every=2")
KILLS = ("kill at a file operation", "kill by the clock", "kill at a file operation", "kill within an update")
FAILED_WRITES = ("full disk", "short write")


def run_with(tiny, fault, moment):
    command = tiny.command(*SETTINGS)
    return exit_status(
        start_process(train_with_fault, command, tiny.run, fault, moment, tiny.folder / "count")
    )


@pytest.fixture(scope="module")
def spared(tmp_path_factory):
    """For a kind of fault: a run that it never struck, and how many chances it had."""

    @functools.cache
    def spared(fault):
        tiny = Tiny.create(tmp_path_factory.mktemp("spared"))
        assert run_with(tiny, fault, 0) == 0
        return tiny.run, int((tiny.folder / "count").read_text())

    return spared


def assert_recovers(tiny, reference):
    if (tiny.run / "best/model.json").exists():
        assert load_model(tiny.run).card.steps > 0
    assert tiny.train(*SETTINGS) == 0
    assert_same_run(tiny.run, reference)
    assert [path.name for path in tiny.run.rglob(".*")] == [".nmt.lock"]


@pytest.mark.parametrize("seed", range(TRIALS))
def test_a_killed_run_resumes_to_the_same_weights(tiny, spared, seed):
    fault = KILLS[seed % len(KILLS)]
    reference, chances = spared(fault)
    moment = random.Random(seed).randint(1, chances)
    while (status := run_with(tiny, fault, moment)) == 0 and fault == "kill by the clock":
        tiny = Tiny.create(tiny.folder / "faster")  # this run beat the clock
        moment = max(moment * 3 // 4, 1)
    assert status == -signal.SIGKILL
    assert_recovers(tiny, reference)


@pytest.mark.parametrize("seed", range(TRIALS))
def test_a_run_whose_writes_fail_stops_with_an_error_and_resumes_to_the_same_weights(tiny, spared, seed):
    fault = FAILED_WRITES[seed % len(FAILED_WRITES)]
    reference, chances = spared(fault)
    assert run_with(tiny, fault, random.Random(seed).randint(1, chances)) == 1
    assert_recovers(tiny, reference)
