"""This checkout, and the commits that `--against` compares it with."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

BENCHMARKS = Path(__file__).resolve().parents[1]
NATIVE = Path("nmt/backends/native")
# What holds torch, CTranslate2, Marian and their libraries to AVX2.
AVX2_ONLY = {
    "NMT_ISA": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "CT2_FORCE_CPU_ISA": "AVX2",
    "FBGEMM_ENABLE_INSTRUCTIONS": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
}


class Checkout(NamedTuple):
    name: str
    path: Path


OURS = Checkout("nmt", BENCHMARKS.parents[1])


def add_against(parser: argparse.ArgumentParser, required: bool = False) -> None:
    parser.add_argument(
        "--against",
        action="append",
        default=[],
        required=required,
        metavar="COMMIT",
        help="a git commit, or the folder of a checkout, to compare with; may be repeated",
    )


@contextmanager
def checked_out(commits: Sequence[str]) -> Iterator[list[Checkout]]:
    """This checkout, and then each commit's files with its native library built."""
    with tempfile.TemporaryDirectory(prefix="nmt-commits-") as scratch:
        others = [_checkout(commit, Path(scratch, str(number))) for number, commit in enumerate(commits)]
        yield [OURS, *others]


def environment(packages: Sequence[Path], instruction_set: str | None, threads: int | None) -> dict[str, str]:
    """For a process that imports from `packages` first."""
    found = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [*packages, BENCHMARKS]))}
    if instruction_set:
        found |= AVX2_ONLY if instruction_set == "avx2" else {"NMT_ISA": instruction_set}
    if threads:
        found |= dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(threads))
    return found


def _checkout(commit: str, folder: Path) -> Checkout:
    from nmt.errors import UsageError

    if Path(commit, "nmt", "__init__.py").is_file():
        return Checkout(f"nmt in {Path(commit).resolve().name}", Path(commit).resolve())
    archive = folder.with_suffix(".tar")
    words = ["git", "-C", str(OURS.path), "archive", f"--output={archive}", "--end-of-options", commit]
    if subprocess.run([*words, "nmt", "configs"]).returncode:
        raise UsageError(f"--against {commit} is neither a commit nor a checkout of nmt")
    shutil.unpack_archive(archive, folder)
    if (folder / NATIVE).is_dir():
        _build_native_library(folder)
    return Checkout(f"nmt at {commit}", folder)


def _build_native_library(folder: Path) -> None:
    """Ours is copied first: the build keeps it if the C sources are the same, and removes it if not."""
    if (OURS.path / NATIVE / "built").is_dir():
        shutil.copytree(OURS.path / NATIVE / "built", folder / NATIVE / "built")
    subprocess.run(
        [sys.executable, "-P", folder / NATIVE / "build.py"], stdout=subprocess.DEVNULL, check=True
    )
