"""Checkpoints: one safetensors file each, with everything that resuming needs.

The header holds a JSON record and the SHA-256 of the whole file, taken with zeros in the checksum's place.
"""

import hashlib
import json
import logging
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import safetensors
from pydantic import ValidationError

from nmt.config.schema import Config, Section
from nmt.errors import UsageError
from nmt.files import replacing
from nmt.model.card import FORMAT_VERSION, ModelCard, check_format
from nmt.run.state import RunState
from nmt.text.subwords import Subwords, Vocabulary

if TYPE_CHECKING:
    from torch import Tensor

log = logging.getLogger(__name__)

NAME = re.compile(r"step-(\d+)\.safetensors")
SOURCE_SUBWORDS, TARGET_SUBWORDS = "subwords/source", "subwords/target"
CHECKSUM_KEY = b'"sha256":"'
BLANK_CHECKSUM = "0" * 64
MAX_HEADER_BYTES = 100_000_000  # safetensors' own limit


class Record(Section):
    config: Config
    card: ModelCard  # of the run's models, without their scores
    fingerprints: dict[str, str]  # of the data and other files that the run was made from, by setting
    state: RunState


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    record: Record

    def vocabulary(self) -> Vocabulary:
        with safetensors.safe_open(self.path, "numpy") as file:
            source = Subwords(file.get_tensor(SOURCE_SUBWORDS).tobytes(), self.record.card.tags)
            if self.record.card.shared_vocabulary:
                return Vocabulary(source, source)
            return Vocabulary(source, Subwords(file.get_tensor(TARGET_SUBWORDS).tobytes()))

    def tensors(self) -> dict[str, "Tensor"]:
        with safetensors.safe_open(self.path, "pt") as file:
            names = set(file.keys()) - {SOURCE_SUBWORDS, TARGET_SUBWORDS}
            return {name: file.get_tensor(name) for name in names}


class _Damaged(Exception):
    pass


def checkpoint_files(folder: Path) -> list[Path]:
    """Oldest first."""
    matches = [NAME.fullmatch(path.name) for path in folder.glob("step-*")]
    return [folder / match[0] for match in sorted(filter(None, matches), key=lambda match: int(match[1]))]


def latest_checkpoint(folder: Path) -> Checkpoint | None:
    """The newest checkpoint that is whole. None only if there are no checkpoints at all."""
    files = checkpoint_files(folder)
    for path in reversed(files):
        try:
            return _read(path)
        except _Damaged as damage:
            log.warning("%s is damaged (%s); trying the checkpoint before it", path, damage)
    if files:
        raise UsageError(
            f"every checkpoint in {folder} is damaged; to go on from the best model, "
            f"train into another folder with --init {folder.parent}"
        )
    return None


def set_aside_damaged(latest: Checkpoint) -> None:
    """Renames the checkpoints that `latest_checkpoint` passed over, so that they never count as kept."""
    files = checkpoint_files(latest.path.parent)
    for path in files[files.index(latest.path) + 1 :]:
        path.replace(path.with_suffix(".damaged"))


def serialize(record: Record, tensors: dict[str, "Tensor"], vocabulary: Vocabulary) -> bytes:
    """A snapshot for `write_checkpoint`, which may then run while training goes on."""
    import safetensors.torch
    import torch

    protos = {SOURCE_SUBWORDS: vocabulary.source.model_proto}
    if not vocabulary.shared:
        protos[TARGET_SUBWORDS] = vocabulary.target.model_proto
    subwords = {name: torch.frombuffer(bytearray(proto), dtype=torch.uint8) for name, proto in protos.items()}
    metadata = {
        "format_version": str(FORMAT_VERSION),
        "sha256": BLANK_CHECKSUM,
        "record": record.model_dump_json(),
    }
    return safetensors.torch.save({name: t.contiguous() for name, t in tensors.items()} | subwords, metadata)


def write_checkpoint(folder: Path, step: int, snapshot: bytes, keep: int) -> None:
    """Older checkpoints are removed only once this one is safely on disk."""
    start = snapshot.index(CHECKSUM_KEY) + len(CHECKSUM_KEY)
    checksum = hashlib.sha256(snapshot).hexdigest().encode()
    with replacing(folder / f"step-{step:08d}.safetensors") as file:
        file.write(snapshot[:start] + checksum)
        file.write(memoryview(snapshot)[start + len(checksum) :])
    for path in checkpoint_files(folder)[:-keep]:
        path.unlink()


def _read(path: Path) -> Checkpoint:
    try:
        with path.open("rb") as file:
            length = file.read(8)
            header = file.read(min(int.from_bytes(length, "little"), MAX_HEADER_BYTES))
            metadata = json.loads(header)["__metadata__"]
            version, checksum = int(metadata["format_version"]), metadata.get("sha256", "")
            blanked = header.replace(CHECKSUM_KEY + checksum.encode(), CHECKSUM_KEY + BLANK_CHECKSUM.encode())
            whole = (
                hashlib.file_digest(file, lambda: hashlib.sha256(length + blanked)).hexdigest() == checksum
            )
    except PermissionError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}") from error
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise _Damaged("its header cannot be read") from error
    if whole or not checksum:  # a later format may be checked in another way
        check_format(version, path)
    if not whole:
        raise _Damaged("its checksum does not match")
    try:
        return Checkpoint(path, Record.model_validate_json(metadata["record"]))
    except ValidationError as error:
        key = ".".join(map(str, error.errors()[0]["loc"]))
        raise UsageError(f"{path} was written by another version of nmt: {key} is not understood") from error
