"""The boost folder: a run folder for each stage, the text that they train on, and the record."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from nmt.boosting.original import Original
from nmt.errors import UsageError
from nmt.formats.reader import Pair
from nmt.formats.tables import tsv_header, tsv_row
from nmt.storage.boost_record import ORIGINAL
from nmt.storage.card import BOOST_RECORD_NAME, CORRECTIONS, read_card
from nmt.storage.ranking import OWN_NOTES
from nmt.storage.run_folder import hand_on_corrections, mark_private, try_lock
from nmt.system.files import PARTIAL_SUFFIX, rename, replacing
from nmt.system.stopping import cleaning_up


class BoostFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.text = path / "text"
        self.translations = path / "translations"
        self._lock = path / ".boost.lock"

    def check(self, run: Path) -> None:
        """Refuses a folder in which boosting would overwrite somebody else's files."""
        if self.path.resolve().is_relative_to(run.resolve()):
            raise UsageError(f"--out {self.path} would change the run in {run}; name a folder outside it")
        if os.path.lexists(self.path) and not self.path.is_dir():
            raise UsageError(f"{self.path} is not a folder; choose another with --out")
        is_ours = self._lock.exists() or (self.path / BOOST_RECORD_NAME).exists()
        if self.path.is_dir() and not is_ours and any(self.path.iterdir()):
            raise UsageError(f"{self.path} holds other files; choose a new or empty folder with --out")

    @contextmanager
    def claimed(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        with self._lock.open("ab") as lock:
            if not try_lock(lock.fileno()):
                raise UsageError(
                    f"another nmt boost is running in {self.path}; stop it, or use another --out"
                )
            for folder in (self.path, self.text, self.translations):
                folder.mkdir(exist_ok=True)
                for leftover in folder.glob(f".*{PARTIAL_SUFFIX}"):  # of a killed writer
                    shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink()
            mark_private(self.path)
            yield

    def check_original(self, original: Original) -> None:
        copy = self.path / ORIGINAL
        if copy.exists() and read_card(copy).checksums != original.model.card.checksums:
            raise UsageError(f"{copy} is not the model of {original.folder.path}; use another --out")

    def copy_original(self, original: Original) -> None:
        """So that the folder stands alone, even if nothing helps."""
        if (self.path / ORIGINAL).exists():
            return
        run, partial = original.folder, self.path / f".{ORIGINAL}{PARTIAL_SUFFIX}"
        files = [run.config, run.metrics, run.log, original.checkpoint.path]
        files += [run.path / name for name in original.model.card.names_of(OWN_NOTES)]
        files += [*run.best.iterdir(), *run.data.glob("*")]
        hand_on_corrections(run.path / CORRECTIONS, self.path)
        with cleaning_up(lambda: shutil.rmtree(partial, ignore_errors=True)):
            for file in filter(Path.is_file, files):
                copy = partial / file.relative_to(run.path)
                copy.parent.mkdir(parents=True, exist_ok=True)
                with file.open("rb") as source, replacing(copy) as target:
                    shutil.copyfileobj(source, target)
            rename(partial, self.path / ORIGINAL)

    def write_table(self, name: str, langs: Pair, pairs: Iterable[Pair]) -> Path:
        path = self.text / f"{name}.tsv"
        with replacing(path) as file:
            file.write(tsv_header(langs).encode())
            file.writelines(tsv_row(pair).encode() for pair in pairs)
        return path
