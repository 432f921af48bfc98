"""Small JSON files in a run's data folder that tell what the large ones were made from."""

import hashlib
import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from nmt.files import sha256_of, write_file

VERSION = 1  # raise it when the same files would be read or encoded differently


class Record(BaseModel):
    key: str  # a digest of all that went in
    checksums: dict[str, str] = {}  # of the files beside it that it vouches for


R = TypeVar("R", bound=Record)


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps([VERSION, *parts], default=str).encode()).hexdigest()


def save_record(record: Record, path: Path) -> None:
    """Call this last: until it has succeeded, nothing that it names is trusted."""
    content = record.model_dump(mode="json")
    write_file(path, json.dumps({"digest": digest(content), "content": content}).encode())


def load_record(kind: type[R], path: Path, key: str) -> R | None:
    """None unless it was made from `key`, and it and its files are whole."""
    try:
        stored = json.loads(path.read_bytes())
        record = kind.model_validate(stored["content"])
        if stored["digest"] != digest(stored["content"]) or record.key != key:
            return None
        whole = all(sha256_of(path.parent / name) == checksum for name, checksum in record.checksums.items())
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return record if whole else None
