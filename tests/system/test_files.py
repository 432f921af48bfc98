"""Windows and network disks are mocked by the errors that they give."""

import errno
import os
import stat
import sys
import types
from pathlib import Path

import pytest

from nmt.cli.main import main
from nmt.storage.run_folder import try_lock
from nmt.system import files
from nmt.system.files import replacing, write_file
from tests.training.helpers import assert_same_run, checkpoint_steps


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(files, "RETRY_SECONDS", (0, 0, 0))


def failing(number):
    def fail(*arguments, **options):
        raise OSError(number, os.strerror(number))

    return fail


def held_open(monkeypatch, method, refusals):
    """The method is refused so many times for each file."""
    real, asked = getattr(Path, method), []

    def refusing(path, *arguments, **options):
        asked.append(path)
        if path.exists() and asked.count(path) % (refusals + 1):
            raise PermissionError(errno.EACCES, "The file is being used by another process", str(path))
        return real(path, *arguments, **options)

    monkeypatch.setattr(Path, method, refusing)


def test_a_run_waits_for_files_that_another_program_holds_open(tiny, unbroken, monkeypatch):
    held_open(monkeypatch, "replace", 2)
    held_open(monkeypatch, "unlink", 2)
    assert tiny.train("training.checkpoint_every=2") == 0
    assert_same_run(tiny.run, unbroken)
    assert checkpoint_steps(tiny.run) == [8, 10]


def test_an_old_checkpoint_that_stays_open_ends_no_run(tiny, monkeypatch):
    held_open(monkeypatch, "unlink", 10**6)
    assert tiny.train("training.checkpoint_every=4", "training.keep_checkpoints=1") == 0
    assert checkpoint_steps(tiny.run) == [4, 8, 10]


def test_a_file_that_stays_open_is_named_and_left_as_it_was(tmp_path, monkeypatch):
    write_file(tmp_path / "out.txt", b"old")
    held_open(monkeypatch, "replace", 10**6)
    with pytest.raises(PermissionError) as raised:
        write_file(tmp_path / "out.txt", b"new")
    assert raised.value.filename == str(tmp_path / "out.txt")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize("number", [errno.EINVAL, errno.ENOTSUP])
def test_a_disk_without_syncing_modes_or_locks_takes_a_run_and_a_translation(tiny, monkeypatch, number):
    for name in ("os.fsync", "os.chmod", *["fcntl.flock"] * (os.name == "posix")):
        monkeypatch.setattr(name, failing(number))
    output = tiny.folder / "out.en"
    output.touch()
    assert tiny.train() == 0
    assert main(["translate", str(tiny.run), "-i", str(tiny.folder / "valid.de"), "-o", str(output)]) == 0
    assert output.read_text().count("\n") == 3


def test_a_sync_that_really_fails_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", failing(errno.EIO))
    with pytest.raises(OSError, match="out.txt"):
        write_file(tmp_path / "out.txt", b"new")
    assert not list(tmp_path.iterdir())


def test_a_folder_that_cannot_be_opened_is_not_synced(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "open", failing(errno.EACCES))
    write_file(tmp_path / "out.txt", b"new")
    assert (tmp_path / "out.txt").read_bytes() == b"new"


def test_the_longest_name_can_be_written_and_an_error_of_the_writer_stays_its_own(tmp_path):
    write_file(tmp_path / ("n" * 255), b"new")
    with pytest.raises(BrokenPipeError) as raised, replacing(tmp_path / "out.txt"):
        failing(errno.EPIPE)()
    assert raised.value.filename is None and len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize("name", ["out.en", "out.en.gz"])
def test_a_refused_write_names_the_output_and_leaves_nothing(unbroken, tmp_path, capsys, name):
    resource, source = pytest.importorskip("resource"), unbroken.parent / "train.de"
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20, limits[1]))
    try:
        status = main(["translate", str(unbroken), "-i", str(source), "-o", str(tmp_path / name)])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (status, capsys.readouterr().err) == (1, f"error: {tmp_path / name}: File too large\n")
    assert not list(tmp_path.iterdir())


@pytest.fixture
def windows(monkeypatch):
    """Its locks, and its refusal to remove an open file."""
    if not Path("/proc/self/fd").exists():
        pytest.skip("tells open files by /proc")
    locked, unlink = set(), Path.unlink

    def locking(descriptor, mode, size):
        if (file := os.fstat(descriptor)[stat.ST_INO]) in locked:
            failing(errno.EACCES)()
        locked.add(file)

    def unlink_if_closed(path, **options):
        if any(os.path.realpath(each) == str(path) for each in Path("/proc/self/fd").iterdir()):
            failing(errno.EACCES)()
        unlink(path, **options)

    monkeypatch.setitem(sys.modules, "msvcrt", types.SimpleNamespace(locking=locking, LK_NBLCK=2))
    monkeypatch.setattr(Path, "unlink", unlink_if_closed)
    monkeypatch.setattr(sys, "platform", "win32")


def test_windows_lock_keeps_a_second_trainer_out(windows, tmp_path):
    with (tmp_path / "lock").open("ab") as first, (tmp_path / "lock").open("ab") as second:
        assert [try_lock(first.fileno()), try_lock(second.fileno())] == [True, False]


def test_on_windows_a_run_is_the_same_and_a_refused_one_leaves_nothing(unbroken, tiny, windows):
    assert tiny.train() == 0
    assert_same_run(tiny.run, unbroken)
    (tiny.folder / "train.en").write_text("one\n")
    assert tiny.train(out=tiny.folder / "refused") == 2
    assert not (tiny.folder / "refused").exists()


def test_on_windows_a_closed_pipe_ends_quietly(monkeypatch, capfd):
    monkeypatch.setattr("nmt.cli.inspect.run", failing(errno.EINVAL))
    monkeypatch.setattr("nmt.cli.main._discard_stdout", lambda: None)
    monkeypatch.setattr(sys, "platform", "win32")
    assert (main(["inspect", "model"]), capfd.readouterr().err) == (141, "")
