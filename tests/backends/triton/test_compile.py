import os
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("triton")


@pytest.mark.slow
def test_an_update_reads_nothing_back_and_its_kernels_compile_for_hopper():
    environment = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    command = [sys.executable, "-m", "tests.backends.triton.compile_update"]
    done = subprocess.run(
        command, cwd=Path(__file__).parents[3], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    expected = {"lstm_backward", "gru_gates_backward", "memory_backward", "cross_entropy", "apply_gradient"}
    expected |= {"add_to_totals", "idle"}
    assert expected <= set(done.stdout.split())
