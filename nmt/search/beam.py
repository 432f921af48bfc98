"""Batched beam search.

A sentence has room for `beam` hypotheses. Each step keeps the likeliest extensions that fit, and one that
ends keeps its place for good, so the beam narrows until nothing is left. A beam of 1 is greedy search.
The model runs on its device; the bookkeeping is small, and stays on the host.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from nmt.search.hypotheses import (
    Beams,
    Choice,
    Hypothesis,
    Prediction,
    SearchTask,
    Stepper,
    checked,
    length_caps,
)
from nmt.search.options import SearchOptions
from nmt.search.rules import apply_rules
from nmt.text.special import BOS, EOS

CHUNK = 64  # pieces that `top_pieces` screens by their maximum
LEAST_COVERAGE = 1e-9  # keeps the coverage penalty finite

# Picks the extensions that survive, given what the model predicts and the rules allow.
Chooser = Callable[[Prediction, Beams], Choice]


def search(
    stepper: Stepper,
    tasks: Sequence[SearchTask],
    options: SearchOptions,
    choose: Chooser,
    inside_word: Sequence[bool] = (),
) -> list[list[Hypothesis]]:
    """Up to `n_best` hypotheses for each task, best first. Only tasks with limits need `inside_word`."""
    stepper.start([task.source for task in tasks])
    caps = length_caps(tasks, options.max_ratio)
    covered = max(len(task.source) for task in tasks) + 1 if options.coverage_penalty else 0
    beams = Beams.empty(len(tasks), covered)
    finished: list[list[Hypothesis]] = [[] for _ in tasks]
    to_beat = np.full(len(tasks), -np.inf)

    for position in itertools.count():
        previous = beams.tokens[:, -1].copy() if position else np.full(len(tasks), BOS)
        prediction = stepper.step(beams.parents, previous, position)
        if covered:
            beams = beams._replace(coverage=beams.coverage + prediction.attention.float().cpu().numpy())
        apply_rules(prediction.log_probabilities, beams, tasks, caps, options.no_repeat, inside_word)
        beams = beams.extend(choose(prediction, beams))

        ended = beams.tokens[:, -1] == EOS
        for row in np.flatnonzero(ended).tolist():
            sentence = beams.sentences[row]
            finished[sentence].append(_finish(beams, row, tasks[sentence], options))
            best = finished[sentence] = _best(finished[sentence], options)
            if len(best) == options.n_best:
                to_beat[sentence] = best[-1].score
        beams = beams.select(~ended)
        beams = beams.select(_undecided(beams, to_beat, caps, options.length_penalty))
        if not len(beams.sentences):
            break
    return checked(finished)


def _finish(beams: Beams, row: int, task: SearchTask, options: SearchOptions) -> Hypothesis:
    """Scores a row that has ended. The coverage penalty is that of Wu et al. (2016)."""
    score = float(beams.totals[row]) / beams.tokens.shape[1] ** options.length_penalty
    if options.coverage_penalty:
        coverage = beams.coverage[row, : len(task.source) + 1]
        score += options.coverage_penalty * float(np.log(coverage.clip(LEAST_COVERAGE, 1)).sum())
    tokens, values = beams.tokens[row, :-1].tolist(), beams.log_probabilities[row].tolist()
    for start, end, term in reversed(beams.term_state[row].replaced) if task.terms else ():
        tokens[start:end], values[start:end] = term, [sum(values[start:end])] + [0.0] * (len(term) - 1)
    return Hypothesis(tokens, values, score)


def _best(hypotheses: list[Hypothesis], options: SearchOptions) -> list[Hypothesis]:
    """Placing terms can lead to the same pieces in several ways. Only samples may repeat."""
    best: dict[object, Hypothesis] = {}
    for rank, hypothesis in enumerate(sorted(hypotheses, key=lambda hypothesis: -hypothesis.score)):
        best.setdefault(rank if options.sample else tuple(hypothesis.tokens), hypothesis)
    return list(best.values())[: options.n_best]


def _undecided(beams: Beams, to_beat: np.ndarray, caps: np.ndarray, length_penalty: float) -> np.ndarray:
    """(R,) whether any row of this row's sentence might yet win. Stopping the others changes no result.

    A total only falls and a penalty only subtracts, so a row can at best keep its total up to the cap.
    """
    at_best = beams.totals / (caps[beams.sentences] + 1.0) ** length_penalty
    undecided = np.zeros(len(to_beat), bool)
    undecided[beams.sentences[at_best > to_beat[beams.sentences]]] = True
    return undecided[beams.sentences]


class Likeliest:
    """The beam's choice. With a `margin`, it also drops what is that far behind its sentence's best."""

    def __init__(self, sentences: int, beam: int, margin: float = math.inf) -> None:
        self._room = np.full(sentences, beam)
        self._margin = margin

    def __call__(self, prediction: Prediction, beams: Beams) -> Choice:
        values, tokens = top_pieces(prediction.log_probabilities, int(self._room[beams.sentences].max()))
        rows = np.arange(len(values)).repeat(values.shape[1])
        totals, sentences = beams.totals[rows] + values.ravel(), beams.sentences[rows]
        order = np.lexsort((-totals, sentences))
        totals, first = totals[order], np.searchsorted(sentences, sentences)
        fits = np.arange(len(order)) - first < self._room[sentences]
        kept = order[fits & (totals > totals[first] - self._margin)]
        choice = Choice(rows[kept], tokens.ravel()[kept], values.ravel()[kept])
        np.subtract.at(self._room, sentences[kept][choice.tokens == EOS], 1)
        return choice


def top_pieces(log_probabilities: Any, count: int) -> tuple[np.ndarray, np.ndarray]:
    """(R, V) -> each row's `count` best values and their pieces, (R, count), best first.

    `topk` is slow on a CPU and a maximum is not. The best pieces lie in the chunks with the best maxima.
    """
    rows, size = log_probabilities.shape
    if isinstance(log_probabilities, np.ndarray):
        return _top_of_array(log_probabilities, min(count, size))
    import torch

    chunks = size // CHUNK
    if chunks < 4 * count or log_probabilities.is_cuda:
        values, tokens = log_probabilities.topk(min(count, size))
    else:
        maxima = log_probabilities[:, : chunks * CHUNK].unflatten(1, (chunks, CHUNK)).amax(2)
        screened = maxima.topk(count, sorted=False).indices[..., None] * CHUNK + torch.arange(CHUNK)
        candidates = torch.cat([screened.flatten(1), torch.arange(chunks * CHUNK, size).expand(rows, -1)], 1)
        values, best = log_probabilities.gather(1, candidates).topk(count)
        tokens = candidates.gather(1, best)
    return values.cpu().numpy(), tokens.cpu().numpy()


def _top_of_array(log_probabilities: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    rows, values, tokens = np.arange(len(log_probabilities)), [], []
    for _ in range(count):
        tokens.append(log_probabilities.argmax(1))
        values.append(log_probabilities[rows, tokens[-1]])
        log_probabilities[rows, tokens[-1]] = -np.inf
    return np.stack(values, 1), np.stack(tokens, 1)
