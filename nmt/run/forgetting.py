"""What a fine-tuned run has kept: its scores on its parent's validation set, as its metrics record them."""

from contextlib import suppress
from typing import NamedTuple

from nmt.errors import UsageError
from nmt.model.card import read_card
from nmt.run.folder import RunFolder
from nmt.run.metrics import read_rows


class OldScores(NamedTuple):
    before: float  # the parent's
    after: float  # the best model's

    def __str__(self) -> str:
        return f"old validation BLEU: {self.after:.2f} ({self.before:.2f} before fine-tuning)"


def read_old_scores(folder: RunFolder) -> OldScores | None:
    """None unless the run had its parent's text."""
    with suppress(UsageError, KeyError):
        scores = {row.step: row.old_score for row in read_rows(folder.metrics) if row.old_score is not None}
        return OldScores(scores[0], scores[read_card(folder.best).steps])
    return None
