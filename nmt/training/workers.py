"""The processes of a `torchrun` job, and how they come to the same decisions.

Decisions travel over a gloo group of their own, so they never wait for a GPU.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

from nmt.errors import RunError, UsageError
from nmt.system.devices import resolve_device
from nmt.system.threads import usable_cores

# The first worker may prepare data or validate for hours. A dead one is noticed by its closed socket.
PATIENCE = timedelta(days=2)
MOST_BATCH_THREADS = 3  # each holds a window, and they share Python's lock

Hand = TypeVar("Hand")


class Workers:
    """One process alone."""

    rank = 0
    count = 1
    neighbours = 1  # on this machine, itself included
    threads: int | None = None  # its share of the cores, if it trains on them

    @property
    def leads(self) -> bool:
        """Whether this is the worker that validates and writes."""
        return self.rank == 0

    @property
    def batch_threads(self) -> int:
        """That feed a GPU."""
        return min(max(usable_cores() // self.neighbours, 1), MOST_BATCH_THREADS)

    def largest(self, *values: float) -> tuple[float, ...]:
        """The largest of each value among the workers. Every worker must call it."""
        return values

    def deal(self, hands: list[Hand], dealer: int) -> Hand:
        """This worker's of the hands that the dealer gives, one for each. Every worker must call it."""
        return hands[0]

    def device_name(self, name: str) -> str:
        return name

    @contextmanager
    def leader_first(self) -> Iterator[None]:
        if not self.leads:
            self.largest(0)
        yield
        if self.leads:
            self.largest(0)


class _Group(Workers):
    def __init__(self, device_name: str) -> None:
        import torch
        import torch.distributed as distributed

        self.neighbours = int(os.environ.get("LOCAL_WORLD_SIZE") or os.environ["WORLD_SIZE"])
        if device_name.startswith("cuda:") and int(os.environ.get("LOCAL_WORLD_SIZE", 1)) > 1:
            raise UsageError(f"several workers cannot share {device_name}; use --device cuda")
        device = resolve_device(device_name)
        if device.type == "cuda":
            if ":" not in device_name:
                device = resolve_device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}")
            torch.cuda.set_device(device)
        self._device_name = str(device)
        if not distributed.is_available():
            raise UsageError("this build of torch cannot run several workers; start nmt without torchrun")
        has_nccl = device.type == "cuda" and distributed.is_nccl_available()  # Windows has none
        try:
            distributed.init_process_group("nccl" if has_nccl else "gloo")
            self._side_group = distributed.new_group(backend="gloo", timeout=PATIENCE)
            self._dealing_group = distributed.new_group(backend="gloo", timeout=PATIENCE)  # of another thread
        except (RuntimeError, ValueError) as error:
            raise RunError(
                f"the workers could not meet: {str(error).splitlines()[0]}. Check the master's address and "
                "port, and name a network interface that all can reach in GLOO_SOCKET_IFNAME, such as eth0, "
                "or lo (lo0 on macOS) on one machine"
            ) from error
        # Where OMP_NUM_THREADS was not set, torchrun sets it to 1.
        if device.type == "cpu" and os.environ.get("OMP_NUM_THREADS", "1") == "1":
            self.threads = max(usable_cores() // self.neighbours, 1)
        self.rank, self.count = distributed.get_rank(), distributed.get_world_size()

    def largest(self, *values: float) -> tuple[float, ...]:
        import torch
        import torch.distributed as distributed

        shared = torch.tensor(values, dtype=torch.float64)
        distributed.all_reduce(shared, distributed.ReduceOp.MAX, group=self._side_group)
        return tuple(shared.tolist())

    def deal(self, hands: list[Hand], dealer: int) -> Hand:
        import torch.distributed as distributed

        own: list[Any] = [None]
        distributed.scatter_object_list(own, hands or None, dealer, self._dealing_group)
        return own[0]

    def device_name(self, name: str) -> str:
        return self._device_name


@contextmanager
def join_workers(device_name: str) -> Iterator[Workers]:
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or "RANK" not in os.environ:
        yield Workers()
        return
    import torch.distributed as distributed

    group = _Group(device_name)
    try:
        yield group
    except RuntimeError as error:
        # gloo reports a lost peer as a bare RuntimeError.
        if not isinstance(error, distributed.DistError) and "gloo" not in str(error).lower():
            raise
        raise RunError(
            f"worker {group.rank} lost contact with another worker; the same command resumes from the last "
            f"checkpoint ({str(error).splitlines()[0]})"
        ) from error
    else:  # after a failure, NCCL's teardown would wait for the others
        distributed.destroy_process_group()
