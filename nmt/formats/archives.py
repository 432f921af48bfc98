"""zip and tar archives. Members are read as streams, and their paths are only ever names."""

import atexit
import lzma
import os
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from nmt.errors import UsageError
from nmt.system.files import scratch_folder
from nmt.text.languages import unpacked_name
from nmt.text.lines import COMPRESSED, READ_SIZE, InputFile, open_bytes

MAX_MEMBERS = 20_000
MAX_NESTING = 3  # archives inside each other
MAX_RATIO = 200  # of unpacked to packed size; text packs 3 to 5 times, and XML up to 50
FREE_SIZE = 20_000_000  # bytes that any file may unpack to
MOST_REREAD = 32  # members; each read of one unpacks a tar from its start, so one with more is unpacked once
SHORT_SUFFIXES = {".tgz": ".gz", ".tbz2": ".bz2", ".txz": ".xz"}
ZIP_ERRORS = (zipfile.BadZipFile, NotImplementedError, ValueError, OSError, EOFError)


class ExpansionBudget:
    def __init__(self, path: InputFile, packed_size: int) -> None:
        self._path, self._members = path, 0
        self.limit = self._left = max(FREE_SIZE, MAX_RATIO * packed_size)

    def spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise UsageError(
                f"{self._path} unpacks to more than the limit of {MAX_RATIO} times its size; "
                "if it is sound, unpack it first, or save its text as CSV"
            )

    def spend_unpacking(self, file: InputFile) -> None:
        if Path(file.name).suffix.lower() in COMPRESSED:
            with open_bytes(file) as stream:
                while chunk := stream.read(READ_SIZE):
                    self.spend(len(chunk))

    def add_member(self, size: int) -> None:
        self.spend(size)
        self._members += 1
        if self._members > MAX_MEMBERS:
            raise UsageError(f"{self._path} holds more than the limit of {MAX_MEMBERS:,} files")


@dataclass(frozen=True)
class ArchiveMember:
    archive: InputFile
    inner: str  # its path there, with /
    opener: Callable[[], AbstractContextManager[IO[bytes]]]

    @property
    def name(self) -> str:
        return self.inner.rpartition("/")[2]

    @contextmanager
    def open(self, mode: Any = "rb", /) -> Iterator[IO[bytes]]:
        try:
            with self.opener() as stream:
                yield stream
        except (zipfile.BadZipFile, tarfile.TarError, NotImplementedError, UnicodeDecodeError) as error:
            raise OSError(str(error)) from None

    def __str__(self) -> str:
        return f"{self.archive}/{self.inner}"


def is_archive(path: InputFile) -> bool:
    """`tar` and `zip` also serve as the codes of languages, so the content must agree with the name."""
    suffix = unpacked_name(path).suffix.lower()
    if suffix not in (".zip", ".tar") or Path(path.name).suffix.lower() in SHORT_SUFFIXES:
        return suffix in SHORT_SUFFIXES
    with open_bytes(path) as stream:
        return b"\0" in stream.read(512)


def check_expansion(path: InputFile) -> None:
    """Of one compressed file. Members were checked with their archive."""
    if isinstance(path, Path) and path.is_file():
        status = path.stat()
        _check_expansion(path, status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=256)
def _check_expansion(path: Path, size: int, _version: int) -> None:
    ExpansionBudget(path, size).spend_unpacking(path)


def members(path: InputFile) -> list[ArchiveMember]:
    """The files in an archive, and in the archives in it. Links are no files."""
    size = path.stat().st_size if isinstance(path, Path) else 0
    return list(_members(path, ExpansionBudget(path, size), 1))


def _members(path: InputFile, budget: ExpansionBudget, depth: int) -> Iterator[ArchiveMember]:
    if depth > MAX_NESTING:
        raise UsageError(f"{path}: archives are nested deeper than the limit of {MAX_NESTING}")
    is_zip = unpacked_name(path).suffix.lower() == ".zip"
    try:
        found = list((_zip_members if is_zip else _tar_members)(path, budget))
    except UsageError:
        raise
    except (*ZIP_ERRORS, tarfile.TarError, zlib.error, lzma.LZMAError, RecursionError) as error:
        raise UsageError(f"cannot read {path} as a {'zip' if is_zip else 'tar'} archive: {error}") from None
    for member in found:
        if member.name.startswith("._"):  # what macOS adds for each file
            continue
        budget.spend_unpacking(member)
        yield from _members(member, budget, depth + 1) if is_archive(member) else [member]


def _inner(name: str) -> str:
    """Names are shown in messages, so they hold nothing that a terminal would act on."""
    printable = "".join(character if character.isprintable() else "?" for character in name)
    return PurePosixPath(printable.replace("\\", "/")).as_posix().lstrip("/")


def _zip_members(path: InputFile, budget: ExpansionBudget) -> Iterator[ArchiveMember]:
    stored = on_disk(path)
    for info in _zip_file(stored).infolist():
        budget.add_member(info.file_size)
        if info.flag_bits & 1:
            raise UsageError(f"{path} needs a password; unpack it first")
        # Python unpacks the other methods in steps of unbounded size, or not at all.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise UsageError(f"{path} is packed by another method than zip's usual one; unpack it first")
        if not info.filename.endswith(("/", "\\")) and (info.external_attr >> 28) != 0xA:
            yield ArchiveMember(path, _inner(info.filename), partial(_open_in_zip, stored, info))


def _zip_file(stored: Path) -> zipfile.ZipFile:
    status = stored.stat()
    return _open_zip(stored, status.st_mtime_ns, status.st_size, os.getpid())


@lru_cache(maxsize=4)
def _open_zip(stored: Path, *_version: int) -> zipfile.ZipFile:
    """Kept open, since reading the directory again for each member would take time in the square."""
    return zipfile.ZipFile(stored)


def _open_in_zip(stored: Path, info: zipfile.ZipInfo) -> IO[bytes]:
    return _zip_file(stored).open(info)


def _tar_members(path: InputFile, budget: ExpansionBudget) -> Iterator[ArchiveMember]:
    with _unpacked_tar(path) as stream:
        metered, infos = _Metered(stream, budget), []
        with tarfile.open(fileobj=metered, mode="r:") as archive:  # type: ignore[call-overload]
            for info in archive:
                budget.add_member(info.size)
                if info.isreg() and not info.issparse():
                    infos.append(info)
        metered.read_to_end()
    source = path
    if len(infos) > MOST_REREAD and not (isinstance(path, Path) and path.suffix.lower() == ".tar"):
        with _unpacked_tar(path) as stream:
            source = _spooled(stream)
    return (ArchiveMember(path, _inner(info.name), partial(_open_in_tar, source, info)) for info in infos)


@contextmanager
def _unpacked_tar(path: InputFile) -> Iterator[IO[bytes]]:
    suffix = Path(path.name).suffix.lower()
    unpack = COMPRESSED.get(SHORT_SUFFIXES.get(suffix, suffix), nullcontext)
    with (path if isinstance(path, Path) else _stored(path)).open("rb") as file, unpack(file) as stream:
        yield stream


@contextmanager
def _open_in_tar(path: InputFile, info: tarfile.TarInfo) -> Iterator[Any]:
    with _unpacked_tar(path) as stream, tarfile.open(fileobj=stream, mode="r:") as archive:
        yield archive.extractfile(info)


class _Metered:
    """Counts a tar's headers, which `tarfile` reads whole however long they say they are."""

    def __init__(self, stream: IO[bytes], budget: ExpansionBudget) -> None:
        self._stream, self._budget, self.seek, self.tell = stream, budget, stream.seek, stream.tell
        self._last = b""

    def read(self, size: int) -> bytes:
        if not 0 <= size <= READ_SIZE:
            raise tarfile.ReadError(f"a header is longer than the limit of {READ_SIZE:,} bytes")
        self._budget.spend(size)
        self._last = self._stream.read(size)
        return self._last

    def read_to_end(self) -> None:
        """`tarfile` takes a cut or damaged header for the end, and stops short of the checksum."""
        if self._last != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError("it is cut off or damaged")
        while chunk := self._stream.read(READ_SIZE):
            self._budget.spend(len(chunk))


def on_disk(path: InputFile) -> Path:
    """For a format that is not read from start to end: the file itself, or else an unpacked copy."""
    if Path(path.name).suffix.lower() not in COMPRESSED:
        return path if isinstance(path, Path) else _stored(path)
    with open_bytes(path) as stream:
        return _spooled(stream)


@cache
def _stored(member: InputFile) -> Path:
    try:
        with member.open("rb") as stream:
            return _spooled(stream)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise UsageError(f"cannot read {member}: {error}") from None


def _spooled(stream: IO[bytes]) -> Path:
    """A temporary file, under a name of our own, that is removed when the program ends."""
    with tempfile.NamedTemporaryFile(dir=_spool_folder(), suffix=".spool", delete=False) as file:
        shutil.copyfileobj(stream, file)
    return Path(file.name)


@cache
def _spool_folder() -> Path:
    until_exit = ExitStack()
    atexit.register(until_exit.close)
    return until_exit.enter_context(scratch_folder())
