"""Beam search that must place terms: a grid search (Hokamp and Liu, 2017), guided by attention.

Hypotheses compete only within a bank: with those that still owe as many term pieces. So one that has paid
for a term is not pushed out by one that has yet to. Only the bank that owes nothing may end.

By the model's own probabilities, a term that it dislikes costs as much in one place as in another, and
would often trail the sentence. So a term may stand in for the model's likeliest piece, at that piece's
probability times the attention on the term's source. Its further pieces add neither cost nor length.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nmt.data.special import EOS
from nmt.decoding.hypotheses import Beams, Choice, Pieces, Request, Term, length_caps
from nmt.decoding.options import SearchOptions
from nmt.decoding.search import top_pieces
from nmt.decoding.steppers import Prediction

ROOM_INSIDE_TERMS = 1  # hypotheses in a bank that are part of the way through a term


class Progress(NamedTuple):
    unplaced: tuple[Term, ...]
    rest: Pieces = ()  # of the term being written
    closing: bool = False  # the last piece was a term's

    @property
    def owed(self) -> int:
        return len(self.rest) + sum(len(term.pieces) for term in self.unplaced)


class Row(NamedTuple):
    sentence: int
    pieces: Pieces
    progress: Progress
    likeliest: list[tuple[int, float]]  # the model's next pieces, with their log-probabilities
    attention: np.ndarray  # (S,); zero if the model would end, or go on with its word, so no term fits


class Extension(NamedTuple):
    row: int
    token: int
    log_probability: float
    gain: float
    counted: bool
    progress: Progress


class TermPlacer:
    """Chooses so that every finished hypothesis holds its request's terms.

    `inside_word` (V,) marks the pieces that would run on from a term, as `s` does from `dog`.
    """

    def __init__(self, requests: Sequence[Request], options: SearchOptions, inside_word: Tensor) -> None:
        self._beam = options.beam
        self._caps = length_caps(requests, options.max_ratio)
        self._inside_word = inside_word
        self._progress: dict[tuple[int, Pieces], Progress] = {  # by sentence and pieces so far
            (index, ()): Progress(request.terms) for index, request in enumerate(requests)
        }

    def __call__(self, prediction: Prediction, beams: Beams) -> Choice:
        rows, totals = self._rows(prediction, beams), beams.totals.tolist()
        banks: dict[tuple[int, int, bool], list[Extension]] = defaultdict(list)
        for extension in (*_term_pieces(rows, prediction.log_probabilities), *_free_pieces(rows)):
            row, owed = rows[extension.row], extension.progress.owed
            in_time = extension.token == EOS or len(row.pieces) + 1 + owed <= self._caps[row.sentence]
            if in_time and math.isfinite(extension.log_probability):
                banks[row.sentence, owed, bool(extension.progress.rest)].append(extension)

        kept: list[Extension] = []
        self._progress = {}
        for (sentence, _, inside), bank in sorted(banks.items()):
            bank.sort(key=lambda extension: -totals[extension.row] - extension.gain)
            for extension in bank[: ROOM_INSIDE_TERMS if inside else self._beam]:
                key = (sentence, (*rows[extension.row].pieces, extension.token))
                if key not in self._progress:  # else it is the same pieces by another route
                    self._progress[key] = extension.progress
                    kept.append(extension)
        return Choice(
            np.array([extension.row for extension in kept], np.int64),
            np.array([extension.token for extension in kept], np.int64),
            np.array([extension.log_probability for extension in kept], np.float32),
            np.array([extension.gain for extension in kept], np.float32),
            np.array([extension.counted for extension in kept], bool),
        )

    def _rows(self, prediction: Prediction, beams: Beams) -> list[Row]:
        keys = list(zip(beams.sentences.tolist(), map(tuple, beams.tokens.tolist()), strict=True))
        closing = torch.tensor([self._progress[key].closing for key in keys], device=self._inside_word.device)
        allowed = prediction.log_probabilities.masked_fill(closing[:, None] & self._inside_word, -torch.inf)
        values, tokens = (found.tolist() for found in top_pieces(allowed, self._beam))
        first = torch.tensor([best[0] for best in tokens], device=closing.device)
        term_fits = (first != EOS) & ~self._inside_word[first]
        attention = (prediction.attention.float() * term_fits[:, None]).cpu().numpy()
        return [
            Row(*key, self._progress[key], list(zip(tokens[row], values[row], strict=True)), attention[row])
            for row, key in enumerate(keys)
        ]


def _free_pieces(rows: list[Row]) -> Iterator[Extension]:
    """The model's own choices, for the rows that are not inside a term."""
    for index, row in enumerate(rows):
        unplaced = row.progress.unplaced
        wants_to_end = row.likeliest[0][0] == EOS
        if row.progress.rest or (wants_to_end and unplaced):
            continue
        for token, value in row.likeliest:
            pieces = (*row.pieces, token)
            spells_term = any(pieces[-len(term.pieces) :] == term.pieces for term in unplaced)
            if (token == EOS) == wants_to_end and not spells_term:
                yield Extension(index, token, value, value, True, Progress(unplaced))


def _term_pieces(rows: list[Row], log_probabilities: Tensor) -> Iterator[Extension]:
    """Each row's ways to go on with its term, or to start one."""
    moves: list[tuple[int, Pieces, tuple[Term, ...], Term | None]] = []
    for index, (unplaced, rest, _) in enumerate(row.progress for row in rows):
        if rest:
            moves.append((index, rest, unplaced, None))
        else:
            moves += [
                (index, term.pieces, unplaced[:at] + unplaced[at + 1 :], term)
                for at, term in enumerate(unplaced)
            ]
    values = log_probabilities[[move[0] for move in moves], [move[1][0] for move in moves]].tolist()
    for (index, pieces, unplaced, started), value in zip(moves, values, strict=True):
        gain = _starting_gain(rows[index], started, value) if started else 0.0
        yield Extension(
            index, pieces[0], value, gain, started is not None, Progress(unplaced, pieces[1:], True)
        )


def _starting_gain(row: Row, term: Term, own: float) -> float:
    """The better of the term's own log-probability and that of standing in for the model's choice."""
    attended = min(float(row.attention[term.start : term.end].sum()), 1.0)
    return max(own, row.likeliest[0][1] + math.log(attended)) if attended > 0 else own
