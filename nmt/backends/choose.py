"""Chooses how a network is computed on a device, and says why."""

import os
import shutil
from importlib.util import find_spec

import torch

from nmt.backends.accelerator import FastOps, suits_cudnn
from nmt.backends.cpu.accelerator import CpuOps
from nmt.backends.weights import Weights
from nmt.config.schema import SpeedConfig
from nmt.errors import UsageError
from nmt.model.cells.base import Cell
from nmt.model.network import Network
from nmt.model.ops import Ops

AMPERE = (8, 0)  # the first GPUs with bf16, and the oldest that Triton supports


def accelerate(network: Network, device: torch.device, speed: SpeedConfig) -> str:
    """Moves `network` to `device` and gives it the fastest backend there. Returns a line on the choice."""
    network.to(device)
    dtype, precision = choose_precision(device, speed)
    if not speed.fused:
        network.use(Ops(dtype))
        return f"plain PyTorch (speed.fused is off), {precision}"
    backend: type[FastOps]
    if device.type != "cuda":
        backend, loops = CpuOps, "CPU time loops"
    elif obstacle := triton_obstacle(device):
        backend, loops = FastOps, f"unfused time loops ({obstacle})"
    else:
        from nmt.backends.triton.accelerator import TritonOps

        backend, loops = TritonOps, "fused Triton kernels"
    install(network, backend, dtype)
    return ", ".join([loops, *exceptions(network, backend), precision])


def install(network: Network, backend: type[FastOps], dtype: torch.dtype) -> None:
    weights = Weights(dtype)
    if dtype != network.output_table.dtype:
        weights.shadows = {weight: weight.detach().to(dtype) for weight in network.parameters()}
    network.use(backend(weights))


def triton_obstacle(device: torch.device) -> str | None:
    """Why Triton kernels cannot run on this GPU, if they cannot."""
    if find_spec("triton") is None:
        return "Triton is not installed"
    if torch.cuda.get_device_capability(device) < AMPERE:
        return "this GPU is too old for Triton"
    if not any(map(shutil.which, [os.environ.get("CC", "gcc"), "clang"])):
        return "Triton needs a C compiler, and there is none"
    return None


def choose_precision(device: torch.device, speed: SpeedConfig) -> tuple[torch.dtype, str]:
    if device.type == "cuda":
        native, owner = torch.cuda.get_device_capability(device) >= AMPERE, "GPU"
        if speed.precision == "bf16" and not native:
            raise UsageError("speed.precision is bf16, which this GPU lacks; use auto or fp32")
    else:
        native, owner = torch.cpu._is_avx512_bf16_supported(), "processor"
    if speed.precision == "bf16" or (speed.precision == "auto" and native):
        return torch.bfloat16, "bf16"
    return torch.float32, "fp32" if speed.precision == "fp32" else f"fp32 (this {owner} has no bf16)"


def exceptions(network: Network, backend: type[FastOps]) -> list[str]:
    """The parts of this network that the backend's own loops do not cover."""
    config, notes = network.config, []
    encoder, decoder = network.encoder.layers[0].get_submodule("cell"), network.decoder.cells[0]
    assert isinstance(encoder, Cell)
    if type(encoder) not in backend.loops and network.output_table.is_cuda and suits_cudnn(encoder):
        notes.append("cuDNN in the encoder")
    elif backend.loops and type(encoder) not in backend.loops:
        notes.append(f"plain steps for the {config.encoder_cell} encoder")
    if backend.loops and type(decoder) not in backend.loops:
        notes.append(f"plain steps for the {config.decoder_cell} decoder")
    elif backend.loops and config.coverage:
        notes.append("plain steps for attention with coverage")
    return notes
