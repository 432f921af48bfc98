"""`nmt doctor`"""

import argparse
from collections.abc import Iterable

from nmt.errors import RunError

EXAMPLE = """\
nmt doctor > machine.txt
nmt doctor --device cuda:1"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N; the CPU is checked too")


def run(arguments: argparse.Namespace) -> None:
    from nmt.doctor.machine import devices, software
    from nmt.system.devices import device_name

    _show(software())
    try:
        from nmt.doctor.agreement import check_fast_paths
    except (ImportError, OSError) as error:
        raise RunError(f"a package cannot be loaded, so reinstall it: {error}") from error
    _show(devices())
    device, failures = device_name(arguments.device), 0
    _show([("Device", device)])
    print("\nEach fast path, beside the plain model:")
    for check in check_fast_paths(device):
        print(f"{'agrees' if check.agrees else 'FAILS':<8}{check.path}\n{'':8}{check.finding}", flush=True)
        failures += not check.agrees
    if failures:
        raise RunError(
            f"{failures} of the fast paths failed; please report this output. Meanwhile, train with "
            "--set speed.fused=false, and translate with --device cpu and NMT_ISA=none"
        )


def _show(facts: Iterable[tuple[str, str]]) -> None:
    for name, value in facts:
        print(f"{name + ':':<17}{value}", flush=True)  # a crash in a driver must not lose it
