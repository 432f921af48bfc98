"""Writes the best model and checkpoints behind training's back, one at a time and in order."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from torch import Tensor

from nmt.errors import UsageError
from nmt.model.card import CARD_NAME, read_card, write_card
from nmt.model.folder import serialize_weights, settle, write_model
from nmt.run.checkpoints import Record, serialize, write_checkpoint
from nmt.run.folder import RunFolder
from nmt.run.metrics import Metrics
from nmt.run.state import RunState, Scores
from nmt.text.subwords import Vocabulary

log = logging.getLogger(__name__)


class Saver:
    """A failed write is raised by the next call, so no checkpoint refers to a model that was not saved."""

    def __init__(self, folder: RunFolder, record: Record, vocabulary: Vocabulary, metrics: Metrics) -> None:
        self._folder, self._record, self._vocabulary, self._metrics = folder, record, vocabulary, metrics
        # After a crash the model on disk can be newer, and better, than any that the checkpoint knows.
        self.shipped = self._adopt_best()
        self._thread = ThreadPoolExecutor(1, "nmt-saver")
        self._writing: Future[None] | None = None

    def offer_model(self, weights: dict[str, Tensor], scores: Scores) -> None:
        """Saves the weights if they beat the model on disk."""
        if not scores.beats(self.shipped, self._record.config.validation.metric):
            return
        card = self._record.card.model_copy(
            update={"steps": scores.step, "valid_bleu": scores.bleu, "valid_loss": scores.loss}
        )
        snapshot = serialize_weights(weights)
        self._start(lambda: write_model(snapshot, self._vocabulary, card, self._folder.best))
        self.shipped = scores

    def save_checkpoint(self, state: RunState, tensors: dict[str, Tensor]) -> None:
        state.metrics_size = self._metrics.size
        step, keep = state.now.step, self._record.config.training.keep_checkpoints
        snapshot = serialize(self._record.model_copy(update={"state": state}), tensors, self._vocabulary)

        def write() -> None:
            self._metrics.sync()
            write_checkpoint(self._folder.checkpoints, step, snapshot, keep)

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
        best = self._folder.best
        if not (best / CARD_NAME).exists():
            return None
        try:
            card = read_card(best)
        except UsageError as error:
            log.warning("%s; the next validation replaces that model", error)
            return None
        settle(best, card)
        if card.search != self._record.config.search:
            write_card(card.model_copy(update={"search": self._record.config.search}), best)
        if card.valid_bleu is None or card.valid_loss is None:
            return None
        return Scores(card.steps, card.valid_bleu, card.valid_loss)
