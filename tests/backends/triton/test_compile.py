import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("triton")

CHECKOUT = Path(__file__).parents[3]
# The most shared memory that a block may have: the T4, A100, RTX 40, H100 and MI200.
SHARED_KB = {"sm_75": 64, "sm_80": 163, "sm_89": 99, "sm_90": 227, "gfx90a": 64}


def check_compiled(target, *jobs):
    environment = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    command = [sys.executable, "-m", "tests.backends.triton.compile_kernels", target, *jobs]
    done = subprocess.run(command, cwd=CHECKOUT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    kernels = [json.loads(line) for line in done.stdout.splitlines()]
    source = "".join(path.read_text("utf-8") for path in CHECKOUT.glob("nmt/backends/triton/*.py"))
    launched = {name for name in re.findall(r"@triton\.jit.*\ndef (\w+)", source) if f" {name}[" in source}
    assert {kernel["name"] for kernel in kernels} == launched | {"idle"}
    assert all(kernel["fuses"] for kernel in kernels if kernel["name"] != "idle")
    assert max(kernel["shared"] for kernel in kernels) <= SHARED_KB[target] * 1024
    assert max(kernel["threads"] for kernel in kernels) <= 1024
    assert any(kernel["ptx"] for kernel in kernels) == (target not in ("sm_75", "gfx90a"))
    print(f"{len(launched)} kernels, with at most {max(kernel['shared'] for kernel in kernels)} shared bytes")


@pytest.mark.slow
def test_an_update_and_a_search_read_nothing_back_and_their_kernels_compile_for_hopper():
    check_compiled("sm_90", "update", "search")


@pytest.mark.long
@pytest.mark.parametrize("target", SHARED_KB)
def test_every_kernel_compiles_and_fits_the_card_up_to_the_widest_model(target):
    check_compiled(target, "update", "search", "widest")
