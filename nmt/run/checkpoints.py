"""Checkpoints, and saving them and the best model. One safetensors file has all that resuming needs.

The header holds a JSON record and the SHA-256 of the whole file, taken with zeros in the checksum's place.
"""

import hashlib
import json
import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import safetensors
from pydantic import ValidationError

from nmt.config.schema import Config, Section
from nmt.config.upgrade import RELEASE_1, Baseline, upgraded
from nmt.errors import UsageError
from nmt.files import replacing
from nmt.model.card import (
    CARD_NAME,
    FORMAT_VERSION,
    ModelCard,
    check_format,
    made_by_newer,
    read_card,
    write_card,
)
from nmt.run.folder import RunFolder
from nmt.run.metrics import MetricsWriter
from nmt.run.state import RunState, Scores
from nmt.text.subwords import Subwords, Vocabulary

if TYPE_CHECKING:
    from torch import Tensor

log = logging.getLogger(__name__)

SOURCE_SUBWORDS, TARGET_SUBWORDS = "subwords/source", "subwords/target"
NOTES_PREFIX = "notes/"
CHECKSUM_KEY = b'"sha256":"'
BLANK_CHECKSUM = "0" * 64
MAX_HEADER_BYTES = 100_000_000  # safetensors' own limit


class CheckpointHeader(Section):
    config: Config
    card: ModelCard  # of the run's models, without their scores
    fingerprints: dict[str, str]  # of the data and other files that the run was made from, by setting
    state: RunState
    baseline: Baseline = RELEASE_1


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    header: CheckpointHeader
    stored_data: dict[str, Any]  # `config.data` before it was upgraded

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
            return _read(path)
        except _Damaged as damage:
            log.warning("%s is damaged (%s); trying the checkpoint before it", path, damage)
    if files:
        raise UsageError(
            f"every checkpoint in {folder.checkpoints} is damaged; to go on from the best model, "
            f"train into another folder with --init {folder.path}"
        )
    return None


def serialize(
    header: CheckpointHeader, tensors: dict[str, "Tensor"], vocabulary: Vocabulary, notes: dict[str, bytes]
) -> bytes:
    """A snapshot for `write_checkpoint`, which may then run while training goes on."""
    import safetensors.torch
    import torch

    files = {NOTES_PREFIX + name: content for name, content in notes.items()}
    files[SOURCE_SUBWORDS] = vocabulary.source.model_proto
    if not vocabulary.shared:
        files[TARGET_SUBWORDS] = vocabulary.target.model_proto
    stored = {name: torch.frombuffer(bytearray(file), dtype=torch.uint8) for name, file in files.items()}
    metadata = {
        "format_version": str(FORMAT_VERSION),
        "sha256": BLANK_CHECKSUM,
        "record": header.model_dump_json(),
    }
    return safetensors.torch.save({name: t.contiguous() for name, t in tensors.items()} | stored, metadata)


def write_checkpoint(folder: RunFolder, step: int, snapshot: bytes, keep: int) -> None:
    """Older checkpoints are removed only once this one is safely on disk."""
    start = snapshot.index(CHECKSUM_KEY) + len(CHECKSUM_KEY)
    checksum = hashlib.sha256(snapshot).hexdigest().encode()
    with replacing(folder.checkpoint_file(step)) as file:
        file.write(snapshot[:start] + checksum)
        file.write(memoryview(snapshot)[start + len(checksum) :])
    for path in folder.checkpoint_files()[:-keep]:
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
    stored = json.loads(metadata["record"])
    fields = stored | {name: upgraded(stored.get(name, {})) for name in ("config", "card")}
    try:
        return Checkpoint(path, CheckpointHeader.model_validate(fields), stored["config"].get("data"))
    except ValidationError as error:  # the file is whole, so this is no damage
        raise made_by_newer(
            path, f"{'.'.join(map(str, error.errors()[0]['loc']))} is not understood"
        ) from error


class Saver:
    """Writes the best model and checkpoints behind training's back, one at a time and in order.

    A failed write is raised by the next call, so no checkpoint refers to a model that was not saved.
    """

    def __init__(
        self,
        folder: RunFolder,
        header: CheckpointHeader,
        vocabulary: Vocabulary,
        notes: dict[str, bytes],
        metrics: MetricsWriter,
    ) -> None:
        self._folder, self._header, self._vocabulary, self._metrics = folder, header, vocabulary, metrics
        self._notes = notes
        self.shipped = self._adopt_best()  # the scores of the model on disk
        self._thread = ThreadPoolExecutor(1, "nmt-saver")
        self._writing: Future[None] | None = None

    def set_aside_damaged(self, latest: Checkpoint) -> None:
        """Renames the checkpoints that `latest_checkpoint` passed over, so that they never count as kept."""
        files = self._folder.checkpoint_files()
        for path in files[files.index(latest.path) + 1 :]:
            path.replace(path.with_suffix(".damaged"))

    def save_model(self, weights: dict[str, "Tensor"], scores: Scores) -> None:
        from nmt.model.folder import serialize_weights, write_model

        card = self._header.card.model_copy(
            update={"steps": scores.step, "valid_bleu": scores.bleu, "valid_loss": scores.loss}
        )
        snapshot = serialize_weights(weights)
        self._start(lambda: write_model(snapshot, self._vocabulary, card, self._notes, self._folder.best))
        self.shipped = scores

    def save_checkpoint(self, state: RunState, tensors: dict[str, "Tensor"]) -> None:
        state.metrics_size = self._metrics.size
        step, keep = state.now.step, self._header.config.training.keep_checkpoints
        snapshot = serialize(
            self._header.model_copy(update={"state": state}), tensors, self._vocabulary, self._notes
        )

        def write() -> None:
            self._metrics.sync()
            write_checkpoint(self._folder, step, snapshot, keep)

        self._start(write)

    def raise_failure(self) -> None:
        if self._writing and self._writing.done():
            self.wait()

    def wait(self) -> None:
        if self._writing:
            self._writing.result()
            self._writing = None

    def close(self) -> None:
        self._thread.shutdown()

    def _start(self, write: Callable[[], None]) -> None:
        self.wait()
        self._writing = self._thread.submit(write)

    def _adopt_best(self) -> Scores | None:
        from nmt.model.folder import settle

        best, search = self._folder.best, self._header.config.search
        if not (best / CARD_NAME).exists():
            return None
        try:
            card = read_card(best)
        except UsageError as error:
            log.warning("%s; the next validation replaces that model", error)
            return None
        settle(best, card)
        if card.search != search:
            write_card(card.model_copy(update={"search": search}), best)
        if card.valid_bleu is None or card.valid_loss is None:
            return None
        return Scores(card.steps, card.valid_bleu, card.valid_loss)
