"""The run folder: its layout, its lock, and which of its files are ours to change."""

import errno
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from nmt.config.recipes import recipe_text
from nmt.config.schema import Config
from nmt.data.summary import SUMMARY_FILE
from nmt.errors import UsageError
from nmt.storage.card import BEST_NAME, BOOST_RECORD_NAME, CARD_NAME, CORRECTIONS
from nmt.storage.ranking import OWN_NOTES, RANKING_NAME
from nmt.system.files import PARTIAL_SUFFIX, UNSUPPORTED, remove_if_free, write_file

CHECKPOINT_NAME = re.compile(r"step-\d+\.safetensors")
CONFIG_HEADER = "# Written by nmt train: every setting of this run. It is also a recipe.\n"
NOTICE_NAME = "PRIVATE.txt"
NOTICE = """\
This folder is private: it holds the training text, and the paths of its files.
To share the model, hand over a folder named `best`, or what `nmt export` or `nmt report` writes.
"""


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.yaml"
        self.metrics = path / "metrics.jsonl"
        self.log = path / "train.log"
        self.best = path / BEST_NAME
        self.checkpoints = path / "checkpoints"
        self.data = path / "data"
        self.summary = self.data / SUMMARY_FILE
        self.tensorboard = path / "tensorboard"
        self.ranking, own_notes = path / RANKING_NAME, [path / name for name in OWN_NOTES]
        self.lock = path / ".nmt.lock"  # stays after the run, and marks the folder as a run's
        self.entries = [self.config, self.metrics, self.log, self.best, self.checkpoints]
        self.entries += [*own_notes, self.data, self.tensorboard, self.lock, path / NOTICE_NAME]
        self._has_begun = False

    def checkpoint_file(self, step: int) -> Path:
        return self.checkpoints / f"step-{step:08d}.safetensors"

    def checkpoint_files(self) -> list[Path]:
        """Oldest first."""
        found = [path for path in self.checkpoints.glob("step-*") if CHECKPOINT_NAME.fullmatch(path.name)]
        return sorted(found, key=lambda path: int(path.stem.removeprefix("step-")))

    def check(self) -> None:
        """Refuses a folder in which a run would overwrite somebody else's files."""
        if os.path.lexists(self.path) and not os.path.isdir(self.path):
            raise UsageError(f"{self.path} is not a folder; choose another with --out")
        if os.path.exists(self.path / CARD_NAME) or os.path.exists(self.path / BOOST_RECORD_NAME):
            raise UsageError(
                f"{self.path} is a model folder; to go on from it, use --init {self.path} and another --out"
            )
        if os.path.exists(self.lock) or self.checkpoint_files():
            return
        if taken := [entry.name for entry in self.entries if os.path.lexists(entry)]:
            raise UsageError(
                f"{self.path} holds no run to resume, and a new one would overwrite its {', '.join(taken)}; "
                "choose another folder with --out"
            )

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Holds the folder's lock. A mistake found before `begin` takes back whatever was made."""
        self.check()
        new_folders = [folder for folder in (self.path, *self.path.parents) if not os.path.exists(folder)]
        new_entries = [entry for entry in self.entries if not os.path.lexists(entry)]
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock = self.lock.open("ab")
        except OSError as error:
            _remove([], new_folders)
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise
            raise UsageError(f"cannot write to {self.path}: {error.strerror}") from error
        with lock:
            if not try_lock(lock.fileno()):
                raise UsageError(f"another trainer is running in {self.path}; stop it, or use another --out")
            try:
                yield
            except UsageError:
                if not self._has_begun:
                    if sys.platform == "win32":  # which removes no open file
                        lock.close()
                    _remove(new_entries, new_folders)
                raise

    def begin(self, config: Config) -> None:
        """The input is accepted: records the settings, and clears what a killed writer left."""
        self._has_begun = True
        self.checkpoints.mkdir(exist_ok=True)
        names = [self.config.name, NOTICE_NAME, *(f"*{name}" for name in OWN_NOTES)]
        for pattern in (f"{self.checkpoints.name}/.step-", *(f".{name}." for name in names)):
            for partial in list(self.path.glob(f"{pattern}*{PARTIAL_SUFFIX}")):
                remove_if_free(partial)
        write_file(self.config, (CONFIG_HEADER + recipe_text(config)).encode())
        mark_private(self.path)


def mark_private(folder: Path) -> None:
    if not os.path.lexists(folder / NOTICE_NAME):
        write_file(folder / NOTICE_NAME, NOTICE.encode())


def hand_on_corrections(file: Path, folder: Path) -> None:
    """To a model that is made from the one that they corrected, unless it has its own."""
    if file.is_file() and not os.path.lexists(folder / CORRECTIONS):
        write_file(folder / CORRECTIONS, file.read_bytes())


def try_lock(descriptor: int) -> bool:
    """The system drops this lock when its process dies, so it is never stale."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        # Some cluster file systems have no locks, which is no reason not to train.
        return error.errno in (errno.ENOLCK, *UNSUPPORTED)
    return True


def _remove(entries: list[Path], empty_folders: list[Path]) -> None:
    for entry in entries:
        with suppress(OSError):
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    for folder in empty_folders:
        with suppress(OSError):
            folder.rmdir()
