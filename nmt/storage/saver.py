"""Writes the best model and checkpoints while training goes on."""

import logging
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import cast

from torch import Tensor

from nmt.errors import UsageError
from nmt.storage.card import CARD_NAME, read_card, write_card
from nmt.storage.checkpoints import Checkpoint, CheckpointHeader, serialize, snapshot, write_checkpoint
from nmt.storage.metrics import MetricsWriter
from nmt.storage.model_folder import TrainedModel, settle, write_model
from nmt.storage.run_folder import RunFolder
from nmt.storage.state import RunState, Scores
from nmt.system.files import rename

log = logging.getLogger(__name__)


class Saver:
    """Writes one thing at a time, in order.

    After a failed write nothing more is written, so no checkpoint refers to a model that was not saved.
    The next call raises the failure.
    """

    def __init__(
        self, folder: RunFolder, header: CheckpointHeader, model: TrainedModel, metrics: MetricsWriter
    ) -> None:
        self._folder, self._header, self._metrics = folder, header, metrics
        self._vocabulary, self._notes = model.vocabulary, model.notes
        self.shipped = self._adopt_best()  # the scores of the model that is on disk, or on its way there
        self._thread = ThreadPoolExecutor(1, "nmt-saver")
        self._writes: deque[Future[None]] = deque()
        self._checkpoint: Future[None] | None = None  # the latest
        self._failed = False

    def set_aside_damaged(self, latest: Checkpoint) -> None:
        """Renames the checkpoints that `latest_checkpoint` passed over, so that they never count as kept."""
        files = self._folder.checkpoint_files()
        for path in files[files.index(latest.path) + 1 :]:
            rename(path, path.with_suffix(".damaged"))

    def save_model(self, weights: dict[str, Tensor], scores: Scores) -> None:
        """Waits for no disk. A model still in the queue gives way, unless a checkpoint follows it."""
        self.raise_failure()
        valid = {f"valid_{name}": value for name, value in scores._asdict().items() if name != "step"}
        card = self._header.card.model_copy(update={"steps": scores.step, **valid})
        content = cast(bytes, snapshot(weights))  # it is only hashed and written
        if self._writes and self._writes[-1] is not self._checkpoint and self._writes[-1].cancel():
            self._writes.pop()
        self._start(lambda: write_model(content, self._vocabulary, card, self._notes, self._folder.best))
        self.shipped = scores

    def save_checkpoint(self, state: RunState, tensors: dict[str, Tensor]) -> None:
        """Waits for the checkpoint before it, so that only one is held in memory."""
        while self._checkpoint in self._writes:
            self._writes.popleft().result()
        self.raise_failure()
        state.metrics_size = self._metrics.size
        step, keep = state.now.step, self._header.config.training.keep_checkpoints
        header = self._header.model_copy(update={"state": state})
        content = serialize(header, tensors, self._vocabulary, self._notes)

        def write() -> None:
            self._metrics.sync()
            write_checkpoint(self._folder, step, content, keep)

        self._checkpoint = self._start(write)

    def raise_failure(self) -> None:
        while self._writes and self._writes[0].done():
            self._writes.popleft().result()

    def wait(self) -> None:
        while self._writes:
            self._writes.popleft().result()

    def close(self) -> None:
        self._thread.shutdown()

    def _start(self, write: Callable[[], None]) -> Future[None]:
        held = [write]  # a cancelled write stays in the thread's queue, and must not keep its snapshot

        def unless_failed() -> None:
            if not self._failed:
                self._failed = True
                held[0]()
                self._failed = False

        self._writes.append(self._thread.submit(unless_failed))
        self._writes[-1].add_done_callback(lambda _: held.clear())
        return self._writes[-1]

    def _adopt_best(self) -> Scores | None:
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
        return Scores(card.steps, card.valid_bleu, card.valid_loss, card.valid_chrf, card.valid_accuracy)
