"""A recipe's files from the web: fetched once, checked and cached."""

import hashlib
import http.client
import logging
import os
import re
import string
import time
import urllib.request
from pathlib import Path
from ssl import SSLEOFError
from urllib.parse import quote

from tqdm import tqdm

from nmt.config.schema import Download
from nmt.errors import UsageError
from nmt.system.files import replacing, sha256_of

logger = logging.getLogger(__name__)

TIMEOUT = 30  # seconds of silence
CHUNK = 1 << 16
RETRY_SECONDS = (1.0, 3.0, 9.0)
BUSY_STATUSES = (408, 429, 500, 502, 503, 504)
CUT = (ConnectionError, TimeoutError, http.client.IncompleteRead, SSLEOFError)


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
        except UsageError:
            raise
        except (OSError, ValueError, http.client.HTTPException) as error:
            cause = getattr(error, "reason", error)
            if pause is None or not (isinstance(cause, CUT) or getattr(error, "code", 0) in BUSY_STATUSES):
                raise UsageError(
                    f"cannot download {download.url}: {cause}. Fetch it some other way and put it at {path}"
                ) from None
            logger.warning("%s: %s; trying again", download.url, cause)
            time.sleep(pause)
    return path


def _fetch_once(url: str, expected: str, path: Path) -> None:
    address = quote(url, safe=string.punctuation)  # as a browser sends it; what is already encoded stays
    with urllib.request.urlopen(address, timeout=TIMEOUT) as response, replacing(path) as file:
        digest, size = hashlib.sha256(), response.length
        with tqdm(desc=path.name, total=size, unit="B", unit_scale=True, leave=False, disable=None) as bar:
            while chunk := response.read(CHUNK):
                digest.update(chunk)
                bar.update(file.write(chunk))
        if response.length:
            raise ConnectionError("the connection closed early")
        if digest.hexdigest() != expected:
            raise UsageError(
                f"{url} has the SHA-256 {digest.hexdigest()}, not {expected}. "
                f"Correct the recipe, or put the right file at {path}"
            )
