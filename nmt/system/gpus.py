"""Whether this machine has a GPU, and why torch cannot use it. Only the last questions import torch."""

import ctypes
import os
import platform
import re
import runpy
import sys
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

CHOOSE_TORCH = "choose it at https://pytorch.org/get-started"
AMD_DRIVER, PCI_DEVICES = Path("/dev/kfd"), Path("/sys/bus/pci/devices")
NVIDIA_VENDOR, DISPLAY_CLASS = "0x10de", "0x03"


class TorchBuild(NamedTuple):
    cuda: str | None  # the version that it was built for
    hip: str | None


class NvidiaDriver(NamedTuple):
    cuda: tuple[int, int]  # the newest version that it runs
    failure: int  # its error code, or 0


def torch_build() -> TorchBuild:
    if version := getattr(sys.modules.get("torch"), "version", None):
        return TorchBuild(version.cuda, version.hip)
    package = find_spec("torch")
    names = runpy.run_path(str(Path(package.origin or "").with_name("version.py"))) if package else {}
    return TorchBuild(names.get("cuda"), names.get("hip"))


@cache
def _nvidia_library() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None


def has_nvidia_driver() -> bool:
    return _nvidia_library() is not None


def nvidia_driver() -> NvidiaDriver | None:
    """None also if it has no GPU to show, as on a cluster's login node."""
    library, version, no_gpu = _nvidia_library(), ctypes.c_int(), (34, 100)  # a stub; no device
    if library is None or (failure := library.cuInit(0)) in no_gpu:
        return None
    library.cuDriverGetVersion(ctypes.byref(version))
    return NvidiaDriver((version.value // 1000, version.value % 1000 // 10), failure)


def _are_hidden() -> bool:
    return os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")


def may_have_gpu() -> bool:
    """Without a driver, and a torch that is built for it, torch would find none."""
    if "torch" in sys.modules:
        return True
    if _are_hidden():
        return False
    return bool(has_nvidia_driver() and torch_build().cuda or AMD_DRIVER.exists() and torch_build().hip)


def why_gpu_is_unused() -> str | None:
    """With what to install. None if there is no GPU, if the user has hidden it, or if torch can use it."""
    if _are_hidden():
        return None
    build, driver = torch_build(), nvidia_driver()
    if driver and (why := _why_driver_is_unused(driver, build)):
        return why
    if may_have_gpu():
        import torch

        if torch.cuda.is_available():
            return why_torch_cannot_run(torch.cuda.current_device())
    if not has_nvidia_driver() and _has_nvidia_card():
        return "NVIDIA's driver is not installed, or is not passed to this container (--gpus all)"
    if AMD_DRIVER.exists() and not build.hip:
        return f"this torch is built without ROCm. If ROCm supports the AMD GPU, install that: {CHOOSE_TORCH}"
    if sys.platform == "darwin" and platform.machine() == "arm64":
        return "nmt has no kernels for Apple's GPUs, and there is nothing to install"
    return None


def _why_driver_is_unused(driver: NvidiaDriver, build: TorchBuild) -> str | None:
    if not build.cuda and not build.hip:
        return (
            "this torch is built without CUDA. Run `pip uninstall torch`, and install a build for "
            f"CUDA {driver.cuda[0]}: {CHOOSE_TORCH}"
        )
    if build.cuda and driver.cuda[0] < int(build.cuda.partition(".")[0]):
        return (
            f"NVIDIA's driver runs CUDA up to {driver.cuda[0]}.{driver.cuda[1]}, and this torch needs "
            f"{build.cuda}. Update the driver, or install a torch for CUDA {driver.cuda[0]}: {CHOOSE_TORCH}"
        )
    if driver.failure:
        return f"NVIDIA's driver fails with CUDA error {driver.failure}. Restart the machine, or reinstall it"
    return None


def why_torch_cannot_run(index: int) -> str | None:
    """A build has code for only some generations of GPU. On others, every kernel fails."""
    import torch

    built = torch.cuda.get_arch_list()
    if torch.version.hip:
        own = torch.cuda.get_device_properties(index).gcnArchName.partition(":")[0]
        runs = any(name.partition(":")[0] == own or "generic" in name for name in built)
    else:
        major, minor = torch.cuda.get_device_capability(index)
        own, runs = f"sm_{major}{minor}", False
        for kind, *digits in re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(built)):
            # Machine code runs on later GPUs of its own generation, and PTX on all later ones.
            theirs = tuple(map(int, digits))
            runs |= theirs <= (major, minor) and (kind == "compute" or theirs[0] == major)
    if runs or not built:
        return None
    return (
        f"this torch has no code for the {torch.cuda.get_device_name(index)} ({own}), only for "
        f"{', '.join(built)}. Install a build that has, such as CUDA 12.6's for an old card: {CHOOSE_TORCH}"
    )


def _has_nvidia_card() -> bool:
    with suppress(OSError):
        for device in PCI_DEVICES.iterdir():
            vendor, kind = ((device / name).read_text("ascii") for name in ("vendor", "class"))
            if vendor.startswith(NVIDIA_VENDOR) and kind.startswith(DISPLAY_CLASS):
                return True
    return False


def is_out_of_gpu_memory(error: BaseException | None) -> bool:
    """Each library has its own words for it, and a failed capture hides it behind another error."""
    signs = "out of memory|OutOfMemory|_ALLOC(ATION)?_FAILED|CUBLAS_STATUS_NOT_INITIALIZED"
    return bool(error and (re.search(signs, repr(error)) or is_out_of_gpu_memory(error.__context__)))
