"""Runs each system in a fresh process, so that start-up time and peak memory are its own."""

import os
import subprocess
import sys
import time
from pathlib import Path

from nmt.errors import RunError
from side_by_side.install import packages_folder
from side_by_side.plan import Plan

LOG_LINES_SHOWN = 25


def run_python(plan: Plan, system: str, arguments: list[str], environment: dict[str, str]) -> None:
    with plan.log(system).open("wb") as log:
        status = subprocess.call(
            [sys.executable, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=os.environ | environment,
        )
    if status:
        ending = plan.log(system).read_text("utf-8", "replace").splitlines()[-LOG_LINES_SHOWN:]
        raise RunError(
            "\n".join([f"{system} failed with status {status}; {plan.log(system)} ends:", *ending])
        )


def measure_peer(plan: Plan, peer: str) -> None:
    plan_file = plan.scratch / "plan.json"
    plan_file.write_text(plan.model_dump_json(), encoding="utf-8")
    paths = [packages_folder(plan.folder), Path(__file__).parents[1], os.environ.get("PYTHONPATH")]
    first_gpu = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    environment = {
        "PYTHONPATH": os.pathsep.join(str(path) for path in paths if path),
        "PYTHONUTF8": "1",
        "CUDA_VISIBLE_DEVICES": first_gpu if plan.on_gpu else "",  # JoeyNMT would take them all
        "TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1",  # OpenNMT-py pickles its options into its checkpoints
    }
    arguments = ["-m", "side_by_side.peer_process", str(plan_file), peer, str(time.time())]
    run_python(plan, peer, arguments, environment)
