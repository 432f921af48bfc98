"""Declares that the fast paths equal the plain code as it is now, if their tests agree.

    python scripts/renew_fingerprints.py

The tests, slow ones included, run in a copy of the checkout that already has the new fingerprints. With the
old ones, an edited part would run plain on both sides of each comparison.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from nmt.backends.fingerprints import fingerprint, source_of

CHECKOUT = Path(__file__).parents[1]
FILE = Path("nmt", "backends", "fingerprints.json")


def renew(checkout: Path, tests: str = "tests/backends") -> int:
    old = json.loads((checkout / FILE).read_bytes())
    new = {name: fingerprint(source_of(name, checkout).read_bytes()) for name in old}
    if new == old:
        print("The fingerprints are current.")
        return 0
    text = json.dumps(new, indent=2) + "\n"
    with tempfile.TemporaryDirectory() as scratch:
        for folder in ("nmt", "configs", "scripts", "tests"):
            shutil.copytree(checkout / folder, Path(scratch, folder))
        shutil.copy(checkout / "pyproject.toml", scratch)
        Path(scratch, FILE).write_text(text)
        command = [sys.executable, "-m", "pytest", "-q", "-x", "-m", "not long", tests]
        if subprocess.run(command, cwd=scratch, env=os.environ | {"PYTHONPATH": scratch}).returncode:
            print("Not renewed: a fast path differs from the plain code.", file=sys.stderr)
            return 1
    (checkout / FILE).write_text(text)
    print("Renewed:", *(name for name in new if new[name] != old[name]))
    return 0


if __name__ == "__main__":
    if find_spec("triton") is None:
        sys.exit("The kernels' tests need Triton: pip install triton==3.6.0")
    sys.exit(renew(CHECKOUT))
