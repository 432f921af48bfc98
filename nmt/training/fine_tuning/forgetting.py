"""What a fine-tuned run has kept: its scores on its parent's validation set, as its metrics record them."""

import logging
from contextlib import suppress
from typing import NamedTuple

from nmt.errors import UsageError
from nmt.scoring import SCORE_NAMES
from nmt.storage.card import read_card
from nmt.storage.metrics import read_rows
from nmt.storage.run_folder import RunFolder

log = logging.getLogger(__name__)

FORGOTTEN_POINTS, FORGOTTEN_SHARE = 1.0, 0.05  # a fall of the old score beyond both draws a warning


class OldScores(NamedTuple):
    metric: str
    before: float  # the parent's
    after: float  # the best model's

    def __str__(self) -> str:
        name = SCORE_NAMES[self.metric]
        return f"old validation {name}: {self.after:.2f} ({self.before:.2f} before fine-tuning)"


def read_old_scores(folder: RunFolder) -> OldScores | None:
    """None unless the run had its parent's text, and scored both models by one metric."""
    with suppress(UsageError, KeyError):
        scores = {
            row.step: (row.old_metric, row.old_score)
            for row in read_rows(folder.metrics)
            if row.old_metric and row.old_score is not None
        }
        (metric, before), (later_metric, after) = scores[0], scores[read_card(folder.best).steps]
        return OldScores(metric, before, after) if metric == later_metric else None
    return None


def report_forgetting(folder: RunFolder) -> None:
    if scores := read_old_scores(folder):
        log.info(f"The best model's {scores}")
        if scores.before - scores.after > max(FORGOTTEN_POINTS, FORGOTTEN_SHARE * scores.before):
            log.warning(
                "the model has lost some of its old skill; to keep more, fine-tune again with a higher "
                "training.replay or a lower optimizer.learning_rate"
            )
