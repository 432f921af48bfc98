"""Checkpoints. One safetensors file has all that resuming needs.

The header holds a JSON record and the SHA-256 of the whole file, taken with zeros in the checksum's place.
"""

import hashlib
import json
import logging
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import safetensors
from pydantic import ValidationError

from nmt.config.schema import Config, Section
from nmt.data.survey import Survey
from nmt.errors import UsageError
from nmt.storage.card import FORMAT_VERSION, ModelCard, check_format, made_by_newer
from nmt.storage.migrate import has_files_of, upgraded_header
from nmt.storage.run_folder import RunFolder
from nmt.storage.state import RunState
from nmt.system.files import remove_if_free, replacing
from nmt.text.subwords import Subwords, Vocabulary

if TYPE_CHECKING:
    from torch import Tensor

log = logging.getLogger(__name__)

SOURCE_SUBWORDS, TARGET_SUBWORDS = "subwords/source", "subwords/target"
NOTES_PREFIX = "notes/"
CHECKSUM_KEY = b'"sha256":"'
BLANK_CHECKSUM = "0" * 64
MAX_HEADER_BYTES = 100_000_000  # safetensors' own limit
TYPE_NAMES = {"torch.float64": "F64", "torch.float32": "F32", "torch.uint8": "U8"}
ALIGNMENT = 8  # bytes


class CheckpointHeader(Section):
    config: Config
    card: ModelCard  # of the run's models, without their scores
    fingerprints: dict[str, str]  # of the data and other files that the run was made from, by setting
    state: RunState
    recipe: str | None  # the built-in one that the settings came from


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    header: CheckpointHeader
    has_files_of: Callable[[Survey], bool]  # byte for byte

    def vocabulary(self) -> Vocabulary:
        with safetensors.safe_open(self.path, "numpy") as file:
            source = Subwords(file.get_tensor(SOURCE_SUBWORDS).tobytes(), self.header.card.tags)
            if self.header.card.shared_vocabulary:
                return Vocabulary(source, source)
            return Vocabulary(source, Subwords(file.get_tensor(TARGET_SUBWORDS).tobytes()))

    def notes(self) -> dict[str, bytes]:
        with safetensors.safe_open(self.path, "numpy") as file:
            names = [name for name in list(file.keys()) if name.startswith(NOTES_PREFIX)]
            return {name.removeprefix(NOTES_PREFIX): file.get_tensor(name).tobytes() for name in names}

    def tensors(self) -> dict[str, "Tensor"]:
        with safetensors.safe_open(self.path, "pt") as file:
            names = set(file.keys()) - {SOURCE_SUBWORDS, TARGET_SUBWORDS}
            return {name: file.get_tensor(name) for name in names if not name.startswith(NOTES_PREFIX)}


class _Damaged(Exception):
    pass


def latest_checkpoint(folder: RunFolder) -> Checkpoint | None:
    """The newest checkpoint that is whole. None only if there are no checkpoints at all."""
    files = folder.checkpoint_files()
    for path in reversed(files):
        try:
            return _read(path, folder)
        except _Damaged as damage:
            log.warning("%s is damaged (%s); trying the checkpoint before it", path, damage)
    if files:
        raise UsageError(
            f"every checkpoint in {folder.checkpoints} is damaged; to go on from the best model, "
            f"train into another folder with --init {folder.path}"
        )
    return None


def serialize(
    header: CheckpointHeader, tensors: dict[str, "Tensor"], vocabulary: Vocabulary, notes: Mapping[str, bytes]
) -> memoryview:
    """A snapshot for `write_checkpoint`, which may then run while training goes on."""
    import torch

    files = {NOTES_PREFIX + name: content for name, content in notes.items()}
    files[SOURCE_SUBWORDS] = vocabulary.source.model_proto
    if not vocabulary.shared:
        files[TARGET_SUBWORDS] = vocabulary.target.model_proto
    stored = {name: torch.frombuffer(bytearray(file), dtype=torch.uint8) for name, file in files.items()}
    metadata = {"format_version": str(FORMAT_VERSION), "sha256": BLANK_CHECKSUM}
    return snapshot(tensors | stored, metadata | {"record": header.model_dump_json()})


def snapshot(tensors: Mapping[str, "Tensor"], metadata: Mapping[str, str] | None = None) -> memoryview:
    """A safetensors file, made with one copy. The tensors may be on any device, and may change afterwards.

    The library copies each tensor three more times, under the interpreter's lock, while training waits.
    """
    import torch

    header: dict[str, object] = {"__metadata__": metadata} if metadata else {}
    size, starts = 0, {}
    for name in sorted(tensors, key=lambda name: (-tensors[name].itemsize, name)):  # which aligns each
        tensor, starts[name] = tensors[name], size
        size += tensor.nbytes
        kind = TYPE_NAMES[str(tensor.dtype)]
        header[name] = {"dtype": kind, "shape": list(tensor.shape), "data_offsets": [starts[name], size]}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % ALIGNMENT)
    head = len(text).to_bytes(8, "little") + text

    file = np.empty(len(head) + size, np.uint8)
    file[: len(head)] = np.frombuffer(head, np.uint8)
    body = torch.from_numpy(file)[len(head) :]
    for name, tensor in tensors.items():
        place = body[starts[name] : starts[name] + tensor.nbytes]
        place.view(tensor.dtype).view(tensor.shape).copy_(tensor.detach())
    return file.data


def write_checkpoint(folder: RunFolder, step: int, content: memoryview, keep: int) -> None:
    """Older checkpoints are removed only once this one is safely on disk."""
    header = bytes(content[: 8 + int.from_bytes(content[:8], "little")])
    with ThreadPoolExecutor(1) as beside, replacing(folder.checkpoint_file(step)) as file:
        checksum = beside.submit(hashlib.sha256, content)
        file.write(content)
        file.seek(header.index(CHECKSUM_KEY) + len(CHECKSUM_KEY))
        file.write(checksum.result().hexdigest().encode())
    for path in folder.checkpoint_files()[:-keep]:
        remove_if_free(path)


def _read(path: Path, folder: RunFolder) -> Checkpoint:
    try:
        with path.open("rb") as file:
            length = file.read(8)
            header = file.read(min(int.from_bytes(length, "little"), MAX_HEADER_BYTES))
            metadata = json.loads(header)["__metadata__"]
            version, checksum = int(metadata["format_version"]), metadata.get("sha256", "")
            blanked = header.replace(CHECKSUM_KEY + checksum.encode(), CHECKSUM_KEY + BLANK_CHECKSUM.encode())
            actual = hashlib.file_digest(file, lambda: hashlib.sha256(length + blanked)).hexdigest()
    except PermissionError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}") from error
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise _Damaged("its header cannot be read") from error
    if actual == checksum or not checksum:  # a later format may be checked in another way
        check_format(version, path)
    if actual != checksum:
        raise _Damaged("its checksum does not match")
    stored = json.loads(metadata["record"])
    try:
        record = CheckpointHeader.model_validate(upgraded_header(stored))
        return Checkpoint(path, record, partial(has_files_of, stored, folder.data))
    except ValidationError as error:  # the file is whole, so this is no damage
        key = ".".join(map(str, error.errors()[0]["loc"]))
        raise made_by_newer(path, f"{key} is not understood") from error
