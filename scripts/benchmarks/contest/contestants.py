"""The systems that `translation_speed.py` times, each waiting in a process of its own."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from nmt.errors import RunError

LOG_BYTES_SHOWN = 2000


class Reply(NamedTuple):
    texts: list[str]
    pieces: int | None
    wall_seconds: float
    processor_seconds: float


@dataclass
class Contestant:
    title: str
    load: dict[str, Any]  # the arguments of `translator_process.load`, but for `fast`
    environment: dict[str, str]
    raw: dict[str, bool] = field(default_factory=dict)  # the option that skips the stages, if it has any

    def __enter__(self) -> "Contestant":
        self._log = tempfile.TemporaryFile()
        self._process = self._start("contest.translator_process")
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        with suppress(BrokenPipeError):
            self._process.communicate()
        self._log.close()

    def ask(self, lines: list[str], load: Mapping[str, Any], options: Mapping[str, Any]) -> Reply:
        request = {"load": {**self.load, **load}, "lines": lines, "options": options}
        return Reply(*json.loads(self._answer(self._process, json.dumps(request))))

    def seconds_to_first_translation(self, line: str, *flags: str) -> float:
        start = time.perf_counter()
        words = ["translate", self.load["model"], "--device", self.load["device"], *flags]
        with self._start("nmt", *words) as process:
            self._answer(process, line)
            return time.perf_counter() - start

    def _start(self, module: str, *arguments: str) -> "subprocess.Popen[bytes]":
        command = [sys.executable, "-P", "-m", module, *arguments]  # -P: not the `nmt` of this folder
        pipe = subprocess.PIPE
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=self._log, env=self.environment)

    def _answer(self, process: "subprocess.Popen[bytes]", line: str) -> bytes:
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):
            process.stdin.write(line.encode() + b"\n")
            process.stdin.flush()
        if answer := process.stdout.readline():
            return answer
        self._log.seek(0)
        raise RunError(
            f"{self.title} failed:\n{self._log.read()[-LOG_BYTES_SHOWN:].decode(errors='replace')}"
        )
