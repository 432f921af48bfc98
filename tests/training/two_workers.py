"""Runs `nmt train` as two real processes that talk over loopback."""

import os
import signal
import socket
import sys
from pathlib import Path

import numpy as np
import torch

from nmt.cli.main import main
from nmt.config.schema import Config, ModelConfig
from nmt.data.batches import Batch, Position, pad
from nmt.model.network import Network
from nmt.training.update import Updater
from nmt.training.workers import join_workers
from tests.training.helpers import exit_status, start_process

LOOPBACK = {"MASTER_ADDR": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}


def free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def run_workers(
    command: list[str], notes: Path, signal_at: tuple[int, int] | None = None
) -> list[int | None]:
    """Returns the exit statuses. `signal_at` is an update and a signal that the second worker alone gets."""
    notes.mkdir(exist_ok=True)
    port = free_port()
    workers = [
        start_process(_work, command, rank, port, notes, signal_at if rank else None) for rank in (0, 1)
    ]
    return [exit_status(worker) for worker in workers]


def join_group(rank: int, port: int) -> None:
    os.environ.update(LOOPBACK, RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE="2", MASTER_PORT=str(port))


def squared_gradient(splits: list[slice], accumulation: int) -> torch.Tensor:
    """Of one update on targets of 1 and 9 tokens, cut into batches by `splits`."""
    torch.manual_seed(0)
    network = Network(ModelConfig(width=8, dropout=0, word_dropout=0), 20)
    sources, targets = [[5, 6], [7, 8, 9, 10]], [[], list(range(4, 12))]
    batches = [Batch(pad(sources[rows]), pad(targets[rows]), 0, Position()) for rows in splits]
    config = Config(
        training={"batch_tokens": 32 // len(splits), "accumulation": accumulation},
        optimizer={"clip_norm": None},
        speed={"precision": "fp32"},
    )
    updater = Updater(network, config, torch.device("cpu"), [])
    updater.update(batches, 1e-3)
    return torch.cat(
        [value.flatten() for name, value in updater.state().items() if name.startswith("square/")]
    )


def share_an_update(rank: int, port: int, folder: Path) -> None:
    join_group(rank, port)
    with join_workers("cpu"):
        np.save(folder / f"{rank}.npy", squared_gradient([slice(0, 1), slice(1, 2)], accumulation=1).numpy())


def _work(command: list[str], rank: int, port: int, notes: Path, signal_at: tuple[int, int] | None) -> None:
    """Leaves in `notes` its output, its number of updates and the files that it changed."""
    join_group(rank, port)
    sys.stdout = sys.stderr = (notes / f"output{rank}").open("w", buffering=1)
    run, update, updates, writes = command[command.index("--out") + 1], Updater.update, [], []

    def counted(self, batches, rate):
        update(self, batches, rate)
        updates.append(rate)
        if signal_at and len(updates) == signal_at[0]:
            os.kill(os.getpid(), signal.Signals(signal_at[1]))

    def note_writes(event, arguments):
        opens = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if (opens or event in ("os.rename", "os.remove")) and run in str(arguments[0]):
            writes.append(f"{arguments[0]}\n")

    Updater.update = counted
    sys.addaudithook(note_writes)
    status = main(command)
    (notes / f"updates{rank}").write_text(str(len(updates)))
    (notes / f"writes{rank}").write_text("".join(writes))
    sys.exit(status)
