"""Which pieces may come next. A rule only forbids, so the rest keep the model's own probabilities."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nmt.arrays.ragged import Ragged
from nmt.search.hypotheses import Beams, SearchTask
from nmt.text.special import EOS

UNLIKELY = math.log(np.finfo(np.float32).tiny)  # for a forced piece that the model holds impossible


def apply_rules(
    log_probabilities: Any,
    beams: Beams,
    tasks: Sequence[SearchTask],
    caps: np.ndarray,
    no_repeat: int,
    inside_word: Sequence[bool],
) -> None:
    """Sets what is forbidden to minus infinity in `log_probabilities` (R, V)."""
    position = beams.tokens.shape[1]
    rows, tokens = _forced(beams, tasks, caps)
    forced = log_probabilities[rows, tokens] if len(rows) else None

    # The other special ids come before the end mark, and a translation has at least one piece.
    log_probabilities[:, : EOS if position else EOS + 1] = -math.inf
    if 0 < no_repeat <= position:
        log_probabilities[_repeating(beams.tokens, no_repeat)] = -math.inf
    if any(any(task.limits) for task in tasks):
        hypotheses = zip(beams.tokens.tolist(), beams.sentences.tolist(), strict=True)
        places = Ragged.of(
            [_barred(written, tasks[sentence], inside_word) for written, sentence in hypotheses]
        )
        log_probabilities[places.owners, places.tokens] = -math.inf
    if forced is not None:
        log_probabilities[rows] = -math.inf
        forced[forced == -math.inf] = UNLIKELY
        log_probabilities[rows, tokens] = forced


def _barred(written: list[int], task: SearchTask, inside_word: Sequence[bool]) -> list[int]:
    barred = list(task.limits.barred_after(written, inside_word) - task.term_pieces)
    return [*barred, EOS] if len(written) < task.limits.shortest else barred


def _forced(beams: Beams, tasks: Sequence[SearchTask], caps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows that have no choice, and their pieces: a prefix's next, or the end mark at the cap."""
    position = beams.tokens.shape[1]
    pieces = np.where(caps == position, EOS, -1)
    for sentence, task in enumerate(tasks):
        if position < len(task.prefix):
            pieces[sentence] = task.prefix[position]
    pieces = pieces[beams.sentences]
    rows = np.flatnonzero(pieces >= 0)
    return rows, pieces[rows]


def _repeating(tokens: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows of `tokens` (R, T), and their next pieces, that would repeat a run of `size`."""
    runs = sliding_window_view(tokens, size, axis=1)
    rows, starts = (runs[:, :, :-1] == runs[:, -1:, 1:]).all(2).nonzero()
    return rows, runs[rows, starts, -1]
