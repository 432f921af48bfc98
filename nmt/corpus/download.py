"""A recipe's files from the web: fetched once, checked and cached."""

import hashlib
import http.client
import logging
import os
import re
import string
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from ssl import SSLEOFError
from urllib.parse import quote, urlsplit

from tqdm import tqdm

from nmt.config.schema import Download
from nmt.errors import UsageError
from nmt.system.files import replacing, sha256_of

logger = logging.getLogger(__name__)

TIMEOUT = 30  # seconds of silence
CHUNK = 1 << 16
RETRY_SECONDS = (1.0, 3.0, 9.0)
BUSY_STATUSES = (408, 429, 500, 502, 503, 504)


def cache_path(download: Download) -> Path:
    """Keeps the file's name, which tells its format and language."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    last_part = re.split("[?#]", download.url)[0].rpartition("/")[2]
    name = re.sub(r"[^\w.-]", "_", last_part).lstrip(".")[-100:] or "download"
    return cache / "nmt" / download.sha256.lower()[:16] / name


def fetch(download: Download) -> Path:
    path, expected = cache_path(download), download.sha256.lower()
    if path.is_file():
        if sha256_of(path) == expected:
            return path
        logger.warning("%s does not have the SHA-256 that the recipe gives; fetching it again", path)
    if not download.url.lower().startswith(("http://", "https://")):
        raise UsageError(f"cannot download {download.url}: the address must start with http:// or https://")

    logger.info("Downloading %s", download.url)
    path.parent.mkdir(parents=True, exist_ok=True)  # stays after a failure, for the user to put the file in
    for pause in (*RETRY_SECONDS, None):
        try:
            _fetch_once(download.url, expected, path)
            break
        except _Failed as failure:
            if pause is None or not failure.may_pass:
                raise UsageError(
                    f"cannot download {download.url}: {failure}. Fetch it some other way and put it at {path}"
                ) from None
            logger.warning("%s: %s; trying again", download.url, failure)
            time.sleep(pause)
    return path


class _Failed(Exception):
    def __init__(self, error: Exception) -> None:
        cause = getattr(error, "reason", error)
        super().__init__(cause)
        is_cut = isinstance(cause, ConnectionError | TimeoutError | http.client.IncompleteRead | SSLEOFError)
        self.may_pass = is_cut or getattr(error, "code", None) in BUSY_STATUSES


def _fetch_once(url: str, expected: str, path: Path) -> None:
    with replacing(path) as file:
        digest = hashlib.sha256()
        for chunk in _chunks(url, path.name):
            digest.update(chunk)
            file.write(chunk)
        if digest.hexdigest() != expected:
            raise UsageError(
                f"{url} has the SHA-256 {digest.hexdigest()}, not {expected}. "
                f"Correct the recipe, or put the right file at {path}"
            )


def _chunks(url: str, name: str) -> Iterator[bytes]:
    try:
        with urllib.request.urlopen(_percent_encoded(url), timeout=TIMEOUT) as response:
            size = response.length
            with tqdm(desc=name, total=size, unit="B", unit_scale=True, leave=False, disable=None) as bar:
                while chunk := response.read(CHUNK):
                    bar.update(len(chunk))
                    yield chunk
            if response.length:
                raise ConnectionError("the connection closed early")
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise _Failed(error) from None


def _percent_encoded(url: str) -> str:
    """As a browser sends it. What is already encoded stays."""
    parts = urlsplit(url)
    path, query = (quote(part, safe=string.punctuation) for part in (parts.path, parts.query))
    return parts._replace(path=path, query=query).geturl()
