"""Exported models against `nmt translate`, in a new environment with only their requirements.

    python scripts/benchmarks/export.py MODEL... --src SOURCE --ref REFERENCE

It needs a package index. Times are of the processor, for a whole process with one thread.
"""

import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from harness.report import argument_parser, exit_status, header, row
from harness.timing import NMT, run_command
from nmt import evaluate
from nmt.storage.card import find_model
from nmt.text.lines import read_lines

LACKS = "import importlib.util as u, sys; sys.exit(any(map(u.find_spec, ['torch', 'nmt', 'onnx'])))"


def new_environment(place: Path, requirements: Path) -> list[str]:
    """The command for its Python, which ignores PYTHONPATH and the current folder."""
    venv.create(place, with_pip=True)
    python = [str(place / "bin" / "python"), "-I"]
    subprocess.run([*python, "-m", "pip", "install", "--quiet", "-r", requirements], check=True)
    subprocess.run([*python, "-c", LACKS], check=True)
    return python


def translated(command: list[str], source: Path) -> tuple[list[str], float]:
    done = run_command(
        [*command, "--threads", "1"], os.environ | {"OMP_NUM_THREADS": "1"}, source.read_bytes()
    )
    return done.lines, done.seconds.processor


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--src", type=Path, required=True)
    parser.add_argument("--ref", type=Path, required=True)
    arguments = parser.parse_args()
    references, python = list(read_lines(arguments.ref)), None

    def report(name: str, folder: Path, lines: list[str], seconds: float) -> None:
        same = sum(line == other for line, other in zip(lines, own, strict=True))
        size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6
        bleu = evaluate(lines, references).scores["bleu"].score
        print(row(name, f"{size:.1f}", f"{same:,} ({same / len(own):.1%})", f"{bleu:.2f}", f"{seconds:.1f}"))

    print(header("Translator", "MB", "Same lines", "BLEU", "Seconds"))
    with tempfile.TemporaryDirectory() as scratch:
        for index, model in enumerate(arguments.models):
            own, seconds = translated(
                [*NMT, "translate", str(find_model(model)), "--device", "cpu"], arguments.src
            )
            report(model.name, find_model(model), own, seconds)
            for flags in ([], ["--int8"]):
                folder = Path(scratch, f"{index}-{len(flags)}")
                subprocess.run([*NMT, "export", model, "-o", folder, *flags], check=True)
                python = python or new_environment(Path(scratch, "venv"), folder / "requirements.txt")
                lines, seconds = translated([*python, str(folder / "translate.py")], arguments.src)
                report(" ".join(["exported", *flags]), folder, lines, seconds)


if __name__ == "__main__":
    sys.exit(exit_status(main))
