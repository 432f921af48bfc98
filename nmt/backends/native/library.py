"""Loads the library of the best instruction set that this processor runs, or the one that NMT_ISA names."""

import ctypes
import os
import re
from functools import cache
from typing import Any, NamedTuple

from nmt.backends.native.build import INSTRUCTION_SETS, library_paths, source_files
from nmt.errors import UsageError

SETTING = "NMT_ISA"
OFF = "none"
HOW_TO_BUILD = "with a C compiler or `pip install ziglang`, run `python -m nmt.backends.native.build`"

EXPORTED = re.compile(r"^EXPORT ([\w *]+?)(\w+)\(([^)]*)\)", re.MULTILINE)
C_TYPES: dict[str, Any] = {
    "void": None,
    "int": ctypes.c_int,
    "int32_t": ctypes.c_int32,
    "uint32_t": ctypes.c_uint32,
    "int64_t": ctypes.c_int64,
    "uint64_t": ctypes.c_uint64,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
}
_paths = cache(library_paths)  # it reads every source file


class Library(NamedTuple):
    instruction_set: str
    c: ctypes.CDLL  # its exported functions, which release the GIL; a pointer is an address or None


def load_library() -> Library | None:
    """None if it is switched off or was not built; `why_no_library` says which."""
    asked = os.environ.get(SETTING, "")
    if asked == OFF:
        return None
    if asked and asked not in INSTRUCTION_SETS:
        raise UsageError(f"{SETTING}={asked} is unknown: use {', '.join(INSTRUCTION_SETS)} or {OFF}")
    usable = usable_sets()
    if asked and asked not in usable:
        cause = f"this processor runs only {', '.join(usable)}" if usable else why_no_library()
        raise UsageError(f"{SETTING}={asked} cannot be used: {cause}")
    return _opened(asked or usable[-1]) if usable else None


def why_no_library() -> str:
    if os.environ.get(SETTING) == OFF:
        return f"{SETTING} is {OFF}"
    return f"the native library is not built for this code and machine; {HOW_TO_BUILD}"


@cache
def usable_sets() -> list[str]:
    """Slowest first."""
    try:
        runs = _opened("portable").c.processor_runs
    except OSError:
        return []
    built = [name for name, path in _paths().items() if path.exists()]
    return [name for name in built if name == "portable" or runs(name.encode())]


@cache
def _opened(instruction_set: str) -> Library:
    library = ctypes.CDLL(str(_paths()[instruction_set]))
    for file in source_files():
        for result, name, parameters in EXPORTED.findall(file.read_text("utf-8")):
            function = getattr(library, name)
            function.restype = _c_type(result)
            function.argtypes = [_c_type(each) for each in parameters.split(",") if each != "void"]
    return Library(instruction_set, library)


def _c_type(declaration: str) -> Any:
    return ctypes.c_void_p if "*" in declaration else C_TYPES[declaration.split()[0]]
