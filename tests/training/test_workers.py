import os
import signal
import subprocess
import sys

import numpy as np
import pytest
import torch
import torch.distributed as distributed

from nmt.errors import RunError
from nmt.training import workers
from tests.training.helpers import (
    Tiny,
    assert_same_run,
    checkpoint_steps,
    exit_status,
    final_tensors,
    rows,
    signal_after,
    start_process,
    steps_of,
)
from tests.training.two_workers import LOOPBACK, free_port, run_workers, share_an_update, squared_gradient


def assert_close_weights(run, reference):
    ours, theirs = (
        {name: tensor for name, tensor in final_tensors(each).items() if name.startswith("weights/")}
        for each in (run, reference)
    )
    assert ours
    torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-4)


def notes(tiny, name):
    return [(tiny.folder / "notes" / f"{name}{rank}").read_text() for rank in (0, 1)]


def train_on_two(tiny, *words, signal_at=None):
    return run_workers(tiny.command(*words), tiny.folder / "notes", signal_at)


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    tiny = Tiny.create(tmp_path_factory.mktemp("pair"))
    assert train_on_two(tiny) == [0, 0]
    return tiny


def test_two_workers_equal_one_that_accumulates(tiny, pair):
    assert tiny.train("training.accumulation=2") == 0
    assert_close_weights(pair.run, tiny.run)
    for ours, theirs in zip(rows(pair.run, "train"), rows(tiny.run, "train"), strict=True):
        assert (ours["tokens"], ours["loss"]) == (theirs["tokens"], pytest.approx(theirs["loss"], rel=1e-4))


def test_targets_of_one_and_nine_tokens_give_the_same_update_on_two_workers(tmp_path):
    port = free_port()
    processes = [start_process(share_an_update, rank, port, tmp_path) for rank in (0, 1)]
    assert list(map(exit_status, processes)) == [0, 0]
    whole = squared_gradient([slice(0, 2)], accumulation=1).numpy()
    for rank in (0, 1):
        assert np.linalg.norm(np.load(tmp_path / f"{rank}.npy") - whole) < 1e-4 * np.linalg.norm(whole)


def test_only_the_first_worker_writes_and_speaks(pair):
    writes, output = notes(pair, "writes"), notes(pair, "output")
    assert "metrics.jsonl" in writes[0] and "test BLEU" in output[0]
    assert (writes[1], output[1]) == ("", "")


def test_a_signal_to_one_worker_stops_both_and_they_resume_exactly(tiny, pair):
    assert train_on_two(tiny, signal_at=(5, signal.SIGTERM)) == [143, 143]
    assert (notes(tiny, "updates"), checkpoint_steps(tiny.run)) == (["5", "5"], [5])
    assert train_on_two(tiny) == [0, 0]
    assert_same_run(tiny.run, pair.run)


def test_a_killed_worker_fails_the_other_and_one_process_resumes(tiny, pair):
    statuses = train_on_two(tiny, "training.checkpoint_every=2", signal_at=(5, signal.SIGKILL))
    assert statuses == [1, -signal.SIGKILL]
    assert "lost contact with another worker" in notes(tiny, "output")[0]
    assert checkpoint_steps(tiny.run) == [2, 4]
    assert tiny.train("training.accumulation=2") == 0
    assert_close_weights(tiny.run, pair.run)


def test_one_processs_checkpoint_resumes_on_two_workers(tiny, pair, monkeypatch):
    signal_after(monkeypatch, 5)
    assert tiny.train("training.accumulation=2") == 143
    assert train_on_two(tiny, "training.accumulation=1") == [0, 0]
    assert_close_weights(tiny.run, pair.run)


def test_two_workers_make_equal_steps_of_three_batches(tiny):
    for side, line in (("de", "eins zwei drei vier\n"), ("en", "one two three four\n")):
        (tiny.folder / f"train.{side}").write_text(line * 3)
    assert train_on_two(tiny, "--epochs", 1, "training.batch_tokens=8", "data.clean=false") == [0, 0]
    assert notes(tiny, "updates") == ["2", "2"]


def test_workers_agree_on_what_the_clock_decides(tiny):
    limits = ["--max-time", 0.2, "training.checkpoint_minutes=0.001", "validation.patience=2"]
    assert train_on_two(tiny, *limits) == [0, 0]
    assert notes(tiny, "updates") == [str(steps_of(tiny.run, "test")[0])] * 2


def test_bad_input_ends_both_workers_and_leaves_nothing(tiny):
    (tiny.folder / "train.en").write_text("one\n")
    assert train_on_two(tiny) == [2, 1]
    assert not tiny.run.exists()


@pytest.mark.slow
def test_torchrun_trains_as_the_workers_do(tiny, pair):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    launcher += ["--master-addr", "127.0.0.1", "--master-port", str(free_port()), "-m", "nmt"]
    done = subprocess.run(
        [*launcher, *tiny.command()], env=os.environ | LOOPBACK, capture_output=True, timeout=300
    )
    assert done.returncode == 0, done.stderr.decode()
    assert_same_run(tiny.run, pair.run)


@pytest.fixture
def lone_worker(monkeypatch):
    """The variables that torchrun sets."""
    variables = {"RANK": 0, "WORLD_SIZE": 1, "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port()}
    for name, value in (variables | LOOPBACK).items():
        monkeypatch.setenv(name, str(value))
    yield
    if distributed.is_initialized():
        distributed.destroy_process_group()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems' gloo has other transports")
def test_an_interface_that_gloo_cannot_bind_names_the_variable(lone_worker, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "none0")
    with pytest.raises(RunError, match="none0.*GLOO_SOCKET_IFNAME"):
        workers._Group("cpu")


@pytest.mark.parametrize(("variable", "threads"), [("1", 4), ("3", None)])
def test_cpu_workers_share_the_cores_unless_the_user_chose(lone_worker, monkeypatch, variable, threads):
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "4")
    monkeypatch.setenv("OMP_NUM_THREADS", variable)
    monkeypatch.setattr(workers, "usable_cores", lambda: 18)
    assert workers._Group("cpu").threads == threads


def test_gpu_workers_take_gloo_where_there_is_no_nccl(lone_worker, monkeypatch):
    monkeypatch.setattr("nmt.system.devices.device_name", lambda name: "cuda:0")
    monkeypatch.setattr(torch.cuda, "set_device", lambda device: None)
    monkeypatch.setattr(distributed, "is_nccl_available", lambda: False)
    assert workers._Group("cuda").device_name("cuda") == "cuda:0" and distributed.get_backend() == "gloo"


@pytest.mark.gpu
def test_one_worker_sums_on_its_gpu_and_decides_beside_it(lone_worker, device):
    group, sums = workers._Group("cuda"), torch.ones(3, device=device)
    distributed.all_reduce(sums)
    assert sums.tolist() == [1, 1, 1] and group.largest(2.5) == (2.5,)
    assert distributed.get_backend() == ("nccl" if distributed.is_nccl_available() else "gloo")
