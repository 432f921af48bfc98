"""Sentences as token arrays, in memory or mapped from disk."""

import ctypes
import mmap
import os
import sys
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from nmt.system.files import replacing

OFFSET_TYPE = np.dtype("<i8")
MAP_FAILED = ctypes.c_void_p(-1).value


@dataclass(frozen=True, eq=False)
class Sentences:
    """Sentence i is `tokens[offsets[i] : offsets[i + 1]]`, without an end mark."""

    tokens: np.ndarray  # uint16 or int32: see `token_type`
    offsets: np.ndarray  # int64, one more than there are sentences

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[int]]) -> Self:
        offsets = np.zeros(len(rows) + 1, np.int64)
        np.cumsum(np.fromiter(map(len, rows), np.int64, len(rows)), out=offsets[1:])
        return cls(np.fromiter(chain.from_iterable(rows), np.int32, offsets[-1]), offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> np.ndarray:
        return self.tokens[self.offsets[index] : self.offsets[index + 1]]

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def select(self, keep: np.ndarray) -> "Sentences":
        """The sentences where the boolean `keep` is true."""
        lengths = self.lengths
        return Sentences(self.tokens[np.repeat(keep, lengths)], np.append(0, np.cumsum(lengths[keep])))

    def prefixed(self, ids: Sequence[int]) -> "Sentences":
        """With `ids` at the start of each."""
        tokens = np.insert(self.tokens, np.repeat(self.offsets[:-1], len(ids)), np.tile(ids, len(self)))
        return Sentences(tokens, self.offsets + len(ids) * np.arange(len(self) + 1))


class TokenCorpus(NamedTuple):
    source: Sentences  # with the corpus's tag first
    target: Sentences
    weight: float
    tag: str | None = None

    @property
    def tokens(self) -> int:
        return len(self.source.tokens) + len(self.target.tokens)

    @property
    def epoch_size(self) -> int:
        """The pairs that an epoch draws."""
        return max(round(self.weight * len(self.source)), 1) if len(self.source) else 0

    def select(self, keep: np.ndarray) -> "TokenCorpus":
        return self._replace(source=self.source.select(keep), target=self.target.select(keep))


def token_type(vocabulary_size: int) -> np.dtype:
    return np.dtype("<u2" if vocabulary_size <= 1 << 16 else "<i4")


def array_paths(stem: Path) -> tuple[Path, Path]:
    return stem.with_name(f"{stem.name}.tokens"), stem.with_name(f"{stem.name}.offsets")


def map_sentences(stem: Path, vocabulary_size: int) -> Sentences:
    tokens, offsets = array_paths(stem)
    return Sentences(mapped(tokens, token_type(vocabulary_size)), mapped(offsets, OFFSET_TYPE))


@contextmanager
def writing_sentences(stem: Path, vocabulary_size: int) -> Iterator[Callable[[Sentences], None]]:
    """Yields what appends to the arrays that `map_sentences` reads. They appear if the block succeeds."""
    (tokens_path, offsets_path), dtype = array_paths(stem), token_type(vocabulary_size)

    def append(sentences: Sentences) -> None:
        written = tokens.tell() // dtype.itemsize
        tokens.write(sentences.tokens.astype(dtype).tobytes())
        offsets.write((sentences.offsets[1:] + written).astype(OFFSET_TYPE).tobytes())

    with replacing(tokens_path) as tokens, replacing(offsets_path) as offsets:
        offsets.write(np.zeros(1, OFFSET_TYPE).tobytes())
        yield append


def mapped(path: Path, dtype: np.dtype) -> np.ndarray:
    """A read-only array. NumPy's way keeps a descriptor open, and macOS gives a process 256."""
    if sys.platform == "win32":  # whose handles have no such limit
        return np.asarray(np.memmap(path, dtype, "r"))
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        address = _c_library().mmap(None, size, mmap.PROT_READ, mmap.MAP_SHARED, file.fileno(), 0)
    if address == MAP_FAILED:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(path))
    memory = (ctypes.c_char * size).from_address(address)
    weakref.finalize(memory, _c_library().munmap, address, size).atexit = False
    return np.frombuffer(memoryview(memory).toreadonly(), dtype)


@cache
def _c_library() -> ctypes.CDLL:
    library = ctypes.CDLL(None, use_errno=True)
    library.mmap.restype = ctypes.c_void_p
    library.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]
    library.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
    return library
