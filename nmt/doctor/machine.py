"""Versions and devices. Nothing here names a user, a host or a folder, since it is pasted in public."""

import os
import platform
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

from nmt import __version__
from nmt.backends.native.library import usable_sets, why_no_library
from nmt.system.extras import EXTRAS, has_extra
from nmt.system.gpus import nvidia_driver, torch_build, why_gpu_is_unused, why_torch_cannot_run
from nmt.system.threads import cpu_threads, usable_cores

PACKAGES = ("torch", "triton", "triton-windows", "numpy", "pydantic", "sacrebleu", "sentencepiece")
VARIABLES = ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "NMT_ISA", "OMP_NUM_THREADS", "TRITON_INTERPRET")

Fact = tuple[str, str]


def software() -> Iterator[Fact]:
    yield "nmt", __version__
    yield "System", f"{platform.platform()}, Python {platform.python_version()}"
    yield "Packages", ", ".join(_versions())
    missing = [name for name in EXTRAS if not has_extra(name)]
    yield "Extras", ", ".join(name for name in EXTRAS if name not in missing) or "none"
    if missing:
        yield "Missing extras", f'{", ".join(missing)} (to add one: pip install "nmt[{missing[0]}]")'
    if variables := [f"{name}={os.environ[name]}" for name in VARIABLES if name in os.environ]:
        yield "Variables", " ".join(variables)


def _versions() -> Iterator[str]:
    for name in PACKAGES:
        with suppress(PackageNotFoundError):
            yield f"{name} {version(name)}"


def devices() -> Iterator[Fact]:
    import torch

    name = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    yield "CPU", f"{name}; cores: {usable_cores()}, threads in use: {cpu_threads()}"
    yield "Native library", ", ".join(usable_sets()) or why_no_library()
    build = torch_build()
    yield "torch's build", f"CUDA {build.cuda}" if build.cuda else f"ROCm {build.hip}" if build.hip else "CPU"
    if driver := nvidia_driver():
        yield "NVIDIA's driver", f"runs CUDA up to {driver.cuda[0]}.{driver.cuda[1]}"
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    for index in range(count):
        card = torch.cuda.get_device_properties(index)
        facts = f"{card.name}, capability {card.major}.{card.minor}, {card.total_memory / 2**30:.1f} GB"
        why = why_torch_cannot_run(index)
        yield f"cuda:{index}", f"{facts}; not used: {why}" if why else facts
    if not count:
        why = why_gpu_is_unused()
        yield "GPU", f"not used: {why}" if why else "none is visible"
