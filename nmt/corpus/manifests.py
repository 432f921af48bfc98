"""Small JSON files in a run's data folder that tell what the large ones were made from."""

import hashlib
import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from nmt.system.files import sha256_of, write_file

VERSION = 2  # raise it when the same pairs would be encoded differently


class Manifest(BaseModel):
    key: str  # a digest of all that went in
    checksums: dict[str, str] = {}  # of the files beside it that it vouches for


M = TypeVar("M", bound=Manifest)


def digest(*parts: object, version: int | None = None) -> str:
    return hashlib.sha256(json.dumps([version or VERSION, *parts], default=str).encode()).hexdigest()


def save_manifest(manifest: Manifest, path: Path) -> None:
    """Call this last: until it has succeeded, nothing that it names is trusted."""
    content = manifest.model_dump(mode="json")
    write_file(path, json.dumps({"digest": digest(content, version=1), "content": content}).encode())


def load_manifest(kind: type[M], path: Path, key: str | None) -> M | None:
    """None unless it was made from `key`, if one is given, and it and its files are whole."""
    try:
        stored = json.loads(path.read_bytes())
        manifest = kind.model_validate(stored["content"])
        if stored["digest"] != digest(stored["content"], version=1) or key not in (None, manifest.key):
            return None
        whole = all(
            sha256_of(path.parent / name) == checksum for name, checksum in manifest.checksums.items()
        )
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return manifest if whole else None
