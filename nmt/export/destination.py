"""The exported folder appears only once whole, and takes the place of nothing but an empty one."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from nmt.errors import UsageError
from nmt.system.files import PARTIAL_SUFFIX, keep_mode, rename, sync_folder
from nmt.system.stopping import cleaning_up


def refuse_taken(folder: Path) -> None:
    target = Path(os.path.realpath(folder))
    if not (os.path.lexists(folder) or os.path.lexists(target)):
        return
    if not target.is_dir():
        raise UsageError(f"{folder} exists and is not a folder; name a new folder with -o")
    if any(target.iterdir()):
        raise UsageError(
            f"{folder} is not empty, and an export overwrites nothing; name a new folder with -o"
        )
    if target.samefile(".") or os.path.ismount(target):
        raise UsageError(f"{folder} is in use and cannot be replaced; name a new folder inside it with -o")


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Yields a temporary folder, which takes the place of `folder` if the block succeeds."""
    target = Path(os.path.realpath(folder))
    target.parent.mkdir(parents=True, exist_ok=True)
    staged = target.with_name(f".{target.name[:40]}.{os.urandom(4).hex()}{PARTIAL_SUFFIX}")
    with cleaning_up(partial(shutil.rmtree, staged, ignore_errors=True)):
        try:
            staged.mkdir()
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(folder)) from error
        yield staged
        refuse_taken(folder)
        keep_mode(target, staged)
        with suppress(FileNotFoundError):
            target.rmdir()  # neither this nor the rename can remove a file
        rename(staged, target)
        sync_folder(target.parent)
