"""Writes that either happen whole or leave the old file alone, also on Windows and network disks."""

import errno
import hashlib
import io
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from nmt.errors import RunError
from nmt.system.stopping import cleaning_up

PARTIAL_SUFFIX = ".partial"
RETRY_SECONDS = (0.02, 0.05, 0.1, 0.3, 0.5, 1.0)
UNSUPPORTED = (errno.EINVAL, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yields a temporary file that is synced and renamed to `path` if the block succeeds."""
    temporary = path.with_name(f".{path.name[:50]}.{os.getpid()}{os.urandom(2).hex()}{PARTIAL_SUFFIX}")
    opened: list[io.FileIO] = []
    with cleaning_up(partial(_discard, temporary, opened)):
        opened.append(_StandIn(temporary, path))
        with io.BufferedWriter(opened[0]) as file:
            yield file
            file.flush()
            with _naming(path):
                sync(file.fileno())
        with _naming(path):
            rename(temporary, path)
            sync_folder(path.parent)


class _StandIn(io.FileIO):
    """Its errors name the file that it is to become."""

    def __init__(self, temporary: Path, path: Path) -> None:
        self._path = path
        with _naming(path):
            super().__init__(temporary, "w")

    def write(self, content: Any, /) -> int:
        with _naming(self._path):
            return super().write(content)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error


@contextmanager
def explaining_full_disk(folder: Path) -> Iterator[None]:
    """For work that finds in `folder` what it has already done."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO):
            raise
        raise RunError(
            f"cannot write to {folder}: {error.strerror}. What was saved before is intact; "
            "make room, and the same command resumes the run"
        ) from error


def _discard(path: Path, opened: list[io.FileIO]) -> None:
    with suppress(OSError):  # it is gone, or a failure that matters more is on its way
        if opened and sys.platform == "win32":
            opened[0].close()
        path.unlink()


def write_file(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def rename(path: Path, target: Path) -> None:
    _patiently(partial(path.replace, target))


def remove_if_free(path: Path) -> None:
    """For a file that only takes room, and that a later call will find again."""
    with suppress(PermissionError, FileNotFoundError):
        _patiently(path.unlink)


def _patiently(change: Callable[[], object]) -> None:
    """Windows will not move or remove a file while a reader, a virus scanner or an indexer has it open."""
    for seconds in RETRY_SECONDS:
        with suppress(PermissionError):
            change()
            return
        time.sleep(seconds)
    change()


def keep_mode(old: Path, new: Path | str) -> None:
    with suppress(OSError):  # there is no old file, or the disk has no modes
        shutil.copymode(old, new)


def sync(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in UNSUPPORTED:  # as on some network disks
            raise


def sync_folder(folder: Path) -> None:
    """Makes a rename in `folder` survive a power cut."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except PermissionError:  # Windows cannot open a folder
        return
    try:
        sync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Unlike a `TemporaryDirectory`, it is also removed when a signal ends the command."""
    folder = Path(tempfile.gettempdir(), f"nmt-{os.urandom(8).hex()}")
    with cleaning_up(partial(shutil.rmtree, folder, ignore_errors=True)):
        folder.mkdir(mode=0o700)
        yield folder


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
