"""Adds people's corrections to a TMX file, which other servers and CAT tools may write too."""

import glob
import io
import os
import re
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from nmt.errors import RunError, UsageError
from nmt.formats.reader import Pair, ReadOptions, Remarks
from nmt.formats.safe_xml import XmlReader, own_encoding
from nmt.storage.run_folder import try_lock
from nmt.system.files import PARTIAL_SUFFIX, keep_mode, remove_if_free, replacing
from nmt.text.lines import decode_text
from nmt.translate.tmx import TmxWriter, tmx_header, tmx_unit

LOCK_SECONDS, POLL_SECONDS = 30, 0.002
_BODY_END = re.compile(r"(</body\s*>|<body\s*/>)(?>\s|<!--.*?-->|</tmx\s*>)*+\Z", re.DOTALL)
_DATE = re.compile(r"""date=["'](\d{8}T\d{6}Z)""")
_WRITING = threading.Lock()  # since some disks have no locks


class CorrectionsFile:
    """It is replaced whole, so that no reader and no kill meets half a unit. Its other bytes stay."""

    def __init__(self, path: Path) -> None:
        self.path, self._written = path.resolve(), b""

    def is_writable(self) -> bool:
        return all(os.access(each, os.W_OK) for each in (self.path.parent, self.path) if each.exists())

    def add(self, pairs: Sequence[Pair], langs: Pair) -> None:
        """When this returns, they are on the disk."""
        with self._locked():
            text, encoding = self._read(langs[0])
            if not (end := _BODY_END.search(text)):
                raise UsageError(f"{self.path} does not end as TMX does, with </body> and </tmx>")
            now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
            # The newest unit wins, and another writer's clock may be ahead.
            dates = {"creationdate": now, "changedate": max([now, *_DATE.findall(text)])}
            units = "".join(tmx_unit(pair, langs, dates) for pair in pairs)
            body = f"<body>\n{units}</body>" if end[1].endswith("/>") else units + end[1]
            content = (text[: end.start()] + body + text[end.end(1) :]).encode(encoding, "xmlcharrefreplace")
            with replacing(self.path) as file:
                keep_mode(self.path, file.name)
                file.write(content)
            self._written = content

    def _read(self, source_language: str) -> tuple[str, str]:
        """Its text and encoding. A damaged file is refused, since nothing that is added to it would serve."""
        content = self.path.read_bytes() if self.path.exists() else b""
        if not content:
            return tmx_header(source_language, {}) + TmxWriter.footer, "utf-8"
        if content != self._written:
            list(XmlReader(self.path, ReadOptions(), ()).units())
        name = str(self.path)
        encoding = own_encoding(content, name, ReadOptions(), Remarks())
        return "".join(decode_text(io.BytesIO(content), name, encoding)), encoding

    @contextmanager
    def _locked(self) -> Iterator[None]:
        name, deadline = f".{self.path.name}", time.monotonic() + LOCK_SECONDS
        with _WRITING, self.path.with_name(f"{name}.lock").open("ab") as lock:
            while not try_lock(lock.fileno()):
                if time.monotonic() > deadline:
                    raise RunError(f"another server has held {self.path} for {LOCK_SECONDS} s")
                time.sleep(POLL_SECONDS)
            for left_by_a_kill in self.path.parent.glob(f"{glob.escape(name)}.*{PARTIAL_SUFFIX}"):
                remove_if_free(left_by_a_kill)
            yield
