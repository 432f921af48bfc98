"""Translated documents, kept in memory for a while under names that cannot be guessed."""

import asyncio
import secrets
from pathlib import PurePath

from nmt.serve.fields import Upload
from nmt.serve.limits import ServerLimits
from nmt.serve.refusals import Refusal, busy

ENTRY_BYTES = 2_000  # what even an empty document costs


class Downloads:
    def __init__(self, limits: ServerLimits) -> None:
        self._room, self._seconds = limits.download_bytes, limits.download_seconds
        self._files: dict[str, Upload] = {}

    def check_room(self, size: int) -> None:
        if size + ENTRY_BYTES > self._room:
            raise busy("it holds too many translated documents")

    def add(self, file: Upload) -> str:
        self.check_room(len(file.content))
        name = secrets.token_urlsafe(24) + PurePath(file.name).suffix.lower()
        self._files[name] = file
        self._room -= len(file.content) + ENTRY_BYTES
        asyncio.get_running_loop().call_later(self._seconds, self._expire, name)
        return name

    def get(self, name: str) -> Upload:
        if name not in self._files:
            raise Refusal(404, f"No such download; each expires after {self._seconds / 60:g} minutes.")
        return self._files[name]

    def _expire(self, name: str) -> None:
        self._room += len(self._files.pop(name).content) + ENTRY_BYTES
