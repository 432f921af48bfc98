"""Maps a file without holding it open. NumPy's way keeps a descriptor, and macOS gives a process 256."""

import ctypes
import mmap
import os
import sys
import weakref
from functools import cache
from pathlib import Path

import numpy as np

MAP_FAILED = ctypes.c_void_p(-1).value


def mapped(path: Path, dtype: np.dtype) -> np.ndarray:
    """A plain, read-only array."""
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
