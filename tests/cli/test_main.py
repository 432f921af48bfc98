import errno
import os
import shlex
import signal
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import nmt
from nmt.cli.main import COMMANDS, command_parser, main
from nmt.errors import RunError, Stopped, UsageError
from tests.scoring.helpers import sentences, write

CHECKOUT = Path(nmt.__file__).parents[1]


def python(*words, **options):
    return subprocess.run([sys.executable, *words], cwd=CHECKOUT, stderr=subprocess.PIPE, **options)


def test_the_version_is_printed(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"nmt {nmt.__version__}\n"


@pytest.mark.parametrize(("words", "status"), [(["--help"], 0), ([], 2)])
def test_the_overview_lists_every_command(capsys, words, status):
    assert main(words) == status
    text = capsys.readouterr().out
    assert all(f"\n  {name} " in text for name in COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_fits_two_screens_and_ends_with_an_example(capsys, monkeypatch, command):
    monkeypatch.setenv("COLUMNS", "80")
    assert main([command, "--help"]) == 0
    text = capsys.readouterr().out
    assert len(text.splitlines()) <= 70
    assert f"nmt {command}" in text.partition("\nexample:\n")[2]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_example_is_a_valid_command_line(command):
    stages = import_module(f"nmt.cli.{command}").EXAMPLE.replace("\\\n", " ").replace("|", "\n").splitlines()
    lines = [shlex.split(stage.split(" > ")[0].split(" < ")[0], comments=True) for stage in stages]
    examples = [words[words.index("nmt") + 1 :] for words in lines if "nmt" in words]
    assert examples
    for name, *words in examples:
        command_parser(name).parse_args(words)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["trian"], "'trian' is not a command"),
        (["--device", "cpu", "train"], "'--device' is not a command"),
        (["inspect"], "MODEL (see `nmt inspect --help`)"),
        (["inspect", "model", "--do"], "unrecognized arguments: --do"),
    ],
)
def test_a_wrong_command_line_gets_one_message(capsys, words, cause):
    assert main(words) == 2
    error = capsys.readouterr().err
    assert error.count("\n") == 1 and cause in error


@pytest.mark.parametrize(
    ("raised", "status", "message"),
    [
        (UsageError("bad"), 2, "error: bad\n"),
        (RunError("diverged"), 1, "error: diverged\n"),
        (Stopped(signal.SIGTERM, "Saved"), 143, "Saved\n"),
        (KeyboardInterrupt(), 130, ""),
        (OSError(errno.ENOSPC, "No space left"), 1, "error: No space left\n"),
        (PermissionError(errno.EACCES, "Permission denied", "out"), 2, "error: out: Permission denied\n"),
    ],
)
def test_each_kind_of_failure_has_its_exit_status(capsys, monkeypatch, raised, status, message):
    def fail(arguments):
        raise raised

    monkeypatch.setattr("nmt.cli.inspect.run", fail)
    assert main(["inspect", "model"]) == status
    assert capsys.readouterr().err == message


def test_help_and_scoring_do_not_import_torch(tmp_path):
    text = write(tmp_path / "text", sentences(3))
    commands = [["--help"], *([name, "--help"] for name in COMMANDS), ["eval", "--hyp", text, "--ref", text]]
    script = (
        "import sys, nmt; from nmt.cli.main import main; nmt.evaluate\n"
        f"assert not any(map(main, {commands!r})) and 'torch' not in sys.modules"
    )
    finished = python("-c", script, stdout=subprocess.DEVNULL)
    assert (finished.returncode, finished.stderr) == (0, b"")


def test_output_is_utf8_in_an_ascii_locale(tmp_path):
    text = write(tmp_path / "text", ["ü语 ▁and so on"])
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    words = ["-m", "nmt", "eval", "--hyp", text, "--ref", text, "--worst", "1"]
    finished = python(*words, stdout=subprocess.PIPE, env=ascii_only)
    assert "ü语".encode() in finished.stdout and "▁".encode() in finished.stderr


def test_a_closed_pipe_ends_quietly(tmp_path):
    text = write(tmp_path / "text", sentences(3))
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed:
        finished = python("-m", "nmt", "eval", "--hyp", text, "--ref", text, stdout=closed)
    assert (finished.returncode, finished.stderr) == (141, b"")


@pytest.mark.parametrize(("entry", "collects"), [("run_process", False), ("main", True)])
def test_only_the_commands_own_process_ends_early_and_it_loses_no_output(entry, collects):
    program = f"""
import atexit, os, sys, threading
import nmt.cli.main as cli
from nmt.cli.main import main
from nmt.cli.process import run_process

class Large:
    def __del__(self, write=os.write):
        write(2, b"freed")

def command(words):
    atexit.register(print, "handler", end="")
    threading.Thread(target=lambda: (threading.main_thread().join(), print("thread"))).start()
    return 3

cli._run, large = command, Large()
sys.exit({entry}())
"""
    done = python("-c", program, stdout=subprocess.PIPE)
    assert (done.returncode, done.stdout.split()) == (3, [b"thread", b"handler"])
    assert (b"freed" in done.stderr) == collects


def test_a_program_that_runs_the_module_keeps_its_own_exit_status():
    program = """
import contextlib, runpy, sys
sys.argv = ["nmt", "--version"]
with contextlib.suppress(SystemExit):
    runpy.run_module("nmt", run_name="__main__")
sys.exit(7)
"""
    assert python("-c", program, stdout=subprocess.PIPE).returncode == 7
