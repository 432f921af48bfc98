"""Compiles every C file under `c/` into one library for each instruction set of this kind of processor.

    python -m nmt.backends.native.build

`pip install` runs this file too, so it imports only the standard library. A library's name holds a digest
of the sources, so a stale one is never found.
"""

import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

SOURCES = Path(__file__).with_name("c")
BUILT = Path(__file__).with_name("built")
SUFFIX = ".dll" if sys.platform == "win32" else ".so"

FLAGS = ["-std=gnu11", "-O2", "-ffp-contract=off", "-fno-math-errno", "-fvisibility=hidden"]
SHARED = ["-shared", "-fPIC", "-g0"]
AVX2 = ["-mavx2", "-mfma"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl"]
INSTRUCTION_SETS = {  # slowest first
    "portable": [],
    "avx2": AVX2,
    "avx512": AVX512,
    "avx512vnni": [*AVX512, "-mavx512vnni"],
    "neon": ["-march=armv8.2-a+dotprod"],
}
ZIG = [sys.executable, "-m", "ziglang", "cc"]


class BuildError(Exception):
    pass


def instruction_sets(machine: str = platform.machine()) -> list[str]:
    if machine.lower() in ("x86_64", "amd64"):
        return ["portable", "avx2", "avx512", "avx512vnni"]
    return ["portable", "neon"] if machine.lower() in ("aarch64", "arm64") else ["portable"]


def source_files() -> list[Path]:
    return sorted(SOURCES.rglob("*.[ch]"))


def library_paths() -> dict[str, Path]:
    """Where the libraries of the sources as they are now belong."""
    digest = hashlib.sha256(repr((FLAGS, INSTRUCTION_SETS, sys.platform, instruction_sets())).encode())
    for file in source_files():
        digest.update(file.read_bytes())
    return {name: BUILT / f"{name}-{digest.hexdigest()[:12]}{SUFFIX}" for name in instruction_sets()}


def system_compiler() -> list[str] | None:
    """`CC`, or else the first on the path that works. Microsoft's lacks the vector extensions."""
    if os.environ.get("CC"):
        return shlex.split(os.environ["CC"], posix=sys.platform != "win32")
    for name in filter(shutil.which, ("cc", "gcc", "clang")):
        with suppress(BuildError), tempfile.TemporaryDirectory() as scratch:  # it may be old, or lack headers
            probe = [SOURCES / "processor.c"]
            compile_files([name], instruction_sets()[-1], probe, Path(scratch, f"probe{SUFFIX}"), *SHARED)
            return [name]
    return None


def compile_files(
    compiler: list[str], instruction_set: str, files: list[Path], output: Path, *arguments: str
) -> None:
    flags = INSTRUCTION_SETS[instruction_set]
    if compiler == ZIG:  # it would build for this very processor, and has its own names for ARM's
        flags = ["-mcpu=baseline+dotprod"] if instruction_set == "neon" else ["-mcpu=baseline", *flags]
    command = [*compiler, *FLAGS, *flags, f"-DISA_{instruction_set}", f"-I{SOURCES}", *arguments]
    command += [*(str(file) for file in files if file.suffix == ".c"), "-o", str(output), "-lm"]
    try:
        done = subprocess.run(command, capture_output=True, errors="replace")
    except OSError as error:
        raise BuildError(f"{compiler[0]} cannot be run: {error.strerror}") from error
    if done.returncode:
        raise BuildError(f"{shlex.join(compiler)} failed for {instruction_set}:\n{done.stderr[-4000:]}")


def build() -> list[Path]:
    """Builds what is missing, and removes what is stale."""
    paths = library_paths()
    if missing := [name for name, path in paths.items() if not path.exists()]:
        compiler = system_compiler() or (ZIG if find_spec("ziglang") else None)
        if compiler is None:
            raise BuildError("there is no working C compiler; `pip install ziglang` brings one")
        BUILT.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=BUILT) as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:

            def build_one(name: str) -> None:
                output = Path(scratch, paths[name].name)
                compile_files(compiler, name, source_files(), output, *SHARED)
                output.replace(paths[name])

            list(pool.map(build_one, missing))
    for stale in set(BUILT.glob(f"*{SUFFIX}")) - set(paths.values()):
        stale.unlink(missing_ok=True)
    return list(paths.values())


if __name__ == "__main__":
    try:
        print(*build(), sep="\n")
    except (BuildError, OSError) as error:
        sys.exit(f"The native library was not built: {error}")
