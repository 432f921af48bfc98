"""Signals to the real program. `NMT_SIGNALS` is their number in the long check, over all commands."""

import gzip
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest

from tests.boosting.helpers import train_run
from tests.training.helpers import Tiny, assert_same_run, contents, write_pairs

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="watches processes through /proc")

CHECKOUT = Path(__file__).parents[2]
PATIENCE = 60  # seconds, after which it hangs; the long check prints the real times
SIGNALS = int(os.environ.get("NMT_SIGNALS", 203))


def launch(folder, *words):
    (folder / "tmp").mkdir(exist_ok=True)
    variables = {"PYTHONPATH": str(CHECKOUT), "TMPDIR": str(folder / "tmp"), "OMP_NUM_THREADS": "1"}
    variables["PYTHONUNBUFFERED"] = ""
    return subprocess.Popen(
        ["env", "--default-signal", sys.executable, *map(str, words)],
        cwd=folder, env=os.environ | variables, start_new_session=True,
        stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
    )  # fmt: skip


def ended(process):
    """Its status as a shell gives it, and its output. Nothing that it started may be left."""
    try:
        process.wait(PATIENCE)
        with pytest.raises(ProcessLookupError):
            for _ in range(500):  # a killed child may not have been reaped yet
                os.killpg(process.pid, 0)
                time.sleep(0.01)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    with process:
        output = process.stdout.read()
    assert "Traceback" not in output and "Exception" not in output, output
    return 128 - process.returncode if process.returncode < 0 else process.returncode, output


PROGRAM = """
import ctypes, signal, sys, time
from pathlib import Path
from nmt.system.files import replacing, scratch_folder
from nmt.system.stopping import end_on_signals, holding_work

end_on_signals()
with replacing(Path("out.txt")) as file, scratch_folder():
    print("ready", flush=True)
"""


@pytest.mark.parametrize(
    ("work", "said"),
    [
        ("print('kept'); time.sleep(99)", "kept\n"),
        # Waiting for a lock that it holds itself, the main thread never comes back to Python.
        ("lock = (ctypes.c_char * 99)(); [ctypes.CDLL(None).pthread_mutex_lock(lock) for _ in 'ab']", ""),
    ],
    ids=["in Python", "in a library"],
)
def test_a_signal_ends_the_command_and_its_temporary_files(tmp_path, work, said):
    process = launch(tmp_path, "-c", f"{PROGRAM}    {work}")
    process.stdout.readline()
    while Path(f"/proc/{process.pid}/stat").read_text().split()[2] != "S":
        time.sleep(0.01)
    process.terminate()
    assert ended(process) == (143, said) and list(contents(tmp_path)) == ["tmp"]


def test_work_that_is_held_is_given_its_time(tmp_path):
    program = """
import signal, time
from nmt.system import stopping

stopping.GRACE_SECONDS = 0.01
stopping.end_on_signals()
signal.signal(signal.SIGTERM, lambda number, _: stopping.leave_unless_held(number, "too soon"))
with stopping.holding_work():
    signal.raise_signal(signal.SIGTERM)
    time.sleep(0.2)
    print("saved", flush=True)
time.sleep(99)
"""
    assert ended(launch(tmp_path, "-c", program)) == (143, "saved\n")


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    tiny = Tiny.create(tmp_path_factory.mktemp("inputs"))
    folder = tiny.folder
    assert tiny.train() == 0
    sides = write_pairs(folder / "many", 6000, seed=3)
    (folder / "many.de.gz").write_bytes(gzip.compress(Path(sides[0]).read_bytes() * 2))
    (folder / "page.md").write_text(Path(sides[0]).read_text()[:40_000].replace("\n", "\n\n"))
    with zipfile.ZipFile(folder / "many.zip", "w") as archive:  # a workbook brings a spool and a process
        book = pytest.importorskip("openpyxl").Workbook()
        for row in [
            ("de", "en"),
            *zip(*(Path(side).read_text().splitlines() for side in sides), strict=True),
        ]:
            book.active.append(row)
        book.save(folder / "many.xlsx")
        archive.write(folder / "many.xlsx", "many.xlsx")
    (folder / "grammar").mkdir()
    train_run(folder / "grammar", "--steps", "30")
    return folder


COMMANDS = {
    "train": "train {0}/tiny.yaml --steps 300 --out out",
    "boost": "boost {0}/grammar/run --out out",
    "translate": "translate {0}/run -i {0}/many.de.gz -o out",
    "clean": "clean --train {0}/many.zip -o out.tsv --rejected out.csv",
    "document": "document {0}/run {0}/page.md -o out.md",
    "export": "export {0}/run -o out",
    "serve": "serve {0}/run --port 0",
}


def outputs(folder):
    return {name: content for name, content in contents(folder).items() if name.startswith("out")}


def wait_for_handlers(process):
    """Until nmt's first line has run, Ctrl-C is Python's own, which prints a traceback."""
    while process.poll() is None:
        caught = re.search(r"SigCgt:\s*(\w+)", Path(f"/proc/{process.pid}/status").read_text())[1]
        if int(caught, 16) >> signal.SIGTERM - 1 & 1:
            return
        time.sleep(0.001)


@pytest.mark.long
@pytest.mark.parametrize("name", COMMANDS)
def test_a_signal_at_any_moment_ends_a_command_cleanly_and_loses_nothing(inputs, tmp_path, name):
    words, rng = ["-m", "nmt", *COMMANDS[name].format(inputs).split()], random.Random(name)
    (spared := tmp_path / "spared").mkdir()
    start, process = time.monotonic(), launch(spared, *words)
    if name == "serve":
        assert any(line.startswith("Serving") for line in process.stdout)
        process.terminate()
    assert ended(process)[0] == 143 * (name == "serve")
    whole, waits, struck = time.monotonic() - start, [], tmp_path / "struck"
    resumes = name in ("train", "boost")

    def check_finished():
        if not resumes:
            assert outputs(struck) == outputs(spared)
        for run in ({"train": ["out"], "boost": ["out/reverse-1", "out/forward-1"]}).get(name, []):
            assert_same_run(struck / run, spared / run)
        shutil.rmtree(struck)

    while len(waits) < SIGNALS / len(COMMANDS):
        struck.mkdir(exist_ok=True)
        number, process = rng.choice([signal.SIGINT, signal.SIGTERM, signal.SIGHUP]), launch(struck, *words)
        with suppress(subprocess.TimeoutExpired):
            process.wait(1.1 * whole * rng.random() ** 2)  # most fall into start-up
        if number == signal.SIGINT:
            wait_for_handlers(process)
        is_sent, start = process.poll() is None, time.monotonic()
        if is_sent:
            (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)  # as a terminal does
        status, output = ended(process)
        waits += [time.monotonic() - start] * is_sent
        assert status in (0, 128 + number), output
        stray = [
            path for path in contents(struck) if path.endswith((".partial", ".staged")) or "tmp/" in path
        ]
        assert not stray
        if status == 0:
            check_finished()
        elif not resumes:  # each file is whole, or is not there
            assert outputs(struck).items() <= outputs(spared).items()
            shutil.rmtree(struck)
    if resumes and struck.exists():
        assert ended(launch(struck, *words))[0] == 0
        check_finished()
    print(f"{name}: {len(waits)} signals within {whole:.1f} s; the slowest ending took {max(waits):.2f} s")
