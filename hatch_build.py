"""Compiles the native library during `pip install`. Without it nmt is slower, so a failure only warns."""

import runpy
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.tags import platform_tags

NATIVE = runpy.run_path(str(Path(__file__).parent / "nmt/backends/native/build.py"))
# Asking for a package that has no wheel here would fail the install.
HAS_ZIG = sys.platform in ("linux", "darwin", "win32") and len(NATIVE["instruction_sets"]()) > 1


class NativeLibraryHook(BuildHookInterface):
    def dependencies(self) -> list[str]:
        return ["ziglang>=0.13"] if HAS_ZIG and not NATIVE["system_compiler"]() else []

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        try:
            libraries = NATIVE["build"]()
        except (NATIVE["BuildError"], OSError) as error:
            self.app.display_warning(f"The native library was not built: {error}")
            return
        if version != "editable":
            system = next(tag for tag in platform_tags() if not tag.startswith(("manylinux", "musllinux")))
            build_data.update(pure_python=False, tag=f"py3-none-{system}")
            build_data["force_include"] |= {
                str(path): f"nmt/backends/native/built/{path.name}" for path in libraries
            }
