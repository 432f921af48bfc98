"""The one place that chooses how a network is computed, for training, validation and translation.

A translation on a CPU first goes to `choose_search.py`, and comes here for what the native engine lacks.
"""

import copy
import logging
from typing import Any, Literal, NamedTuple

import torch
from torch import nn

from nmt.backends.accelerator import Accelerator, follow
from nmt.backends.cpu.accelerator import CpuAccelerator, NativeAccelerator
from nmt.backends.cpu.stepper import CpuStepper
from nmt.backends.cpu.weights import processor_has_bf16
from nmt.backends.fingerprints import change_in, change_to
from nmt.backends.native.library import load_library, why_no_library
from nmt.backends.triton_needs import triton_obstacle
from nmt.config.schema import SpeedConfig
from nmt.errors import UsageError
from nmt.model.cells import Cell
from nmt.model.loss import Objective
from nmt.model.network import Network
from nmt.search.steppers import FusedSearch, NetworkStepper, Stepper

log = logging.getLogger(__name__)

AMPERE = (8, 0)  # the first GPUs with bf16
PLAIN_SEARCH = ("nmt.search.beam", "nmt.search.rules", "nmt.search.hypotheses")

Activity = Literal["Training", "Validating", "Translating"]


class Backend(NamedTuple):
    description: str
    graphs: bool  # whether work is to be replayed as CUDA graphs
    stepper: Stepper
    fused_search: FusedSearch | None


def choose(
    activity: Activity,
    network: Network,
    speed: SpeedConfig,
    *,
    objective: Objective | None = None,
    optimizer: Any = None,
) -> Backend:
    """Applies every fast path that equals the plain code here, and logs the choice.

    The network is on its device. Training also gives its objective and its optimiser.
    """
    device, training = network.output_table.device, activity == "Training"
    on_gpu = device.type != "cpu"
    changes = _changes(*network.modules(), objective, optimizer)
    dtype, precision = choose_precision(device, speed) if training or on_gpu else (torch.float32, "fp32")
    network.source_embedding.precision = network.target_embedding.precision = dtype
    graphs = on_gpu and speed.graphs
    slower = list({f"plain PyTorch for {type(part).__name__} ({why})": 0 for part, why in changes.items()})
    if graphs and changes and (cause := _why_not_capturable(network, objective, optimizer)):
        graphs = False
        slower.append(f"no CUDA graphs (the changed code needs the host: {cause})")

    backend = Backend("", graphs, NetworkStepper(network, device), None)
    notes, obstacle = ["plain PyTorch (speed.fused is off)"], None
    if speed.fused:
        obstacle = triton_obstacle(device) if on_gpu else None
        kind, title = _accelerator_for(on_gpu, obstacle)
        accelerator = kind(network, dtype, changes)
        if optimizer is not None:
            accelerator.speed_up_optimizer(optimizer)
        notes = [title, *_uncovered(accelerator)]
        if optimizer is not None and speed.whole_pass and accelerator.take_whole_passes(optimizer):
            notes.append("whole passes")
        if not training and not obstacle:
            backend = _with_fast_search(backend, network, changes, slower)
    notes.append(precision)
    if graphs and (training or backend.fused_search):
        notes.append("CUDA graphs")

    description = ", ".join(notes + slower)
    # A translation is often one line of a script, so it speaks up only if it is slower than it could be.
    level = logging.INFO if activity != "Translating" or slower or obstacle else logging.DEBUG
    machine = torch.cuda.get_device_name(device) if on_gpu else "the CPU"
    log.log(level, "%s on %s: %s", activity, machine, description)
    return backend._replace(description=description)


def _changes(*parts: object) -> dict[object, str]:
    """The parts that the fast paths no longer mirror, each with the reason."""
    real = (part for part in parts if part is not None and not isinstance(part, nn.ModuleList))
    return {part: why for part in real if (why := change_to(part))}


def _with_fast_search(
    backend: Backend, network: Network, changes: dict[object, str], slower: list[str]
) -> Backend:
    """Or adds to `slower` why there is none."""
    on_gpu = network.output_table.device.type != "cpu"
    # The fast searches mirror all of the decoder, and the fused one the beam's bookkeeping too.
    mirrored = (network, *network.target_embedding.modules(), *network.decoder.modules())
    why = next((changes[part] for part in mirrored if part in changes), None)
    if why := why or change_in("nmt.search.steppers", *(PLAIN_SEARCH if on_gpu else ())):
        slower.append(f"the search steps the plain decoder ({why})")
        return backend
    if on_gpu:
        from nmt.backends.triton.search import GpuSearch

        fused_search = GpuSearch(network, backend.graphs)
        follow(network, "load_weights", fused_search.weights.refresh)
        return backend._replace(fused_search=fused_search)
    stepper = CpuStepper(network)
    follow(network, "load_weights", stepper.weights_changed)
    return backend._replace(stepper=stepper)


def choose_precision(device: torch.device, speed: SpeedConfig) -> tuple[torch.dtype, str]:
    if device.type != "cpu":
        native, owner = torch.cuda.get_device_capability(device) >= AMPERE, "GPU"
        if speed.precision == "bf16" and not native:
            raise UsageError("speed.precision is bf16, which this GPU lacks; use auto or fp32")
    else:
        native, owner = processor_has_bf16(), "processor"
    if speed.precision == "bf16" or (speed.precision == "auto" and native):
        return torch.bfloat16, "bf16"
    return torch.float32, "fp32" if speed.precision == "fp32" else f"fp32 (this {owner} has no bf16)"


def _accelerator_for(on_gpu: bool, obstacle: str | None) -> tuple[type[Accelerator], str]:
    """The best that this machine has, and its name for the log."""
    if not on_gpu:
        if library := load_library():
            return NativeAccelerator, f"native kernels ({library.instruction_set})"
        return CpuAccelerator, f"unfused time loops ({why_no_library()})"
    if obstacle:
        return Accelerator, f"unfused time loops ({obstacle})"
    from nmt.backends.triton.accelerator import TritonAccelerator

    return TritonAccelerator, "fused Triton kernels"


def _uncovered(accelerator: Accelerator) -> list[str]:
    """The stock parts of the network that the backend's own loops do not cover."""
    network, loops, notes = accelerator.network, accelerator.loops, []
    encoder, decoder = (
        next(m for m in side.modules() if isinstance(m, Cell)) for side in (network.encoder, network.decoder)
    )
    if accelerator.takes_cudnn(encoder):
        notes.append("cuDNN in the encoder")
    elif loops and type(encoder) not in loops and encoder not in accelerator.changed:
        notes.append(f"plain steps for the {network.config.encoder_cell} encoder")
    if loops and type(decoder) not in loops and decoder not in accelerator.changed:
        notes.append(f"plain steps for the {network.config.decoder_cell} decoder")
    elif loops and network.config.coverage:
        notes.append("plain steps for attention with coverage")
    return notes


def _why_not_capturable(network: Network, objective: Objective | None, optimizer: Any) -> str | None:
    """Rehearses on the meta device, which like a capture refuses whatever needs a tensor's values."""
    twin, ids = copy.deepcopy(network).to("meta"), torch.zeros(2, 2, dtype=torch.int64, device="meta")
    try:
        if objective is None:
            twin.encode(ids)
        else:
            stepped = type(optimizer)(twin, optimizer.config, optimizer.scale)
            twin.backpropagate(ids, ids, objective)
            stepped.step()
    except (RuntimeError, TypeError) as error:
        return str(error).splitlines()[0][:100]
    return None
