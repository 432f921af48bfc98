"""Beam search that must place terms: a grid search (Hokamp and Liu, 2017).

Hypotheses compete only within a bank: with those that still owe as many term pieces. So one that has paid
for an unlikely term is not pushed out by one that has yet to. Only the bank that owes nothing may end.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nmt.data.special import EOS
from nmt.decoding.hypotheses import Beams, Choice, Request, Term, length_caps
from nmt.decoding.options import SearchOptions
from nmt.decoding.search import top_pieces

ROOM_INSIDE_TERMS = 1  # hypotheses in a bank that are part of the way through a term


class Progress(NamedTuple):
    unplaced: tuple[Term, ...]
    rest: Term = ()  # of the term being written
    closing: bool = False  # the last piece was a term's

    @property
    def owed(self) -> int:
        return len(self.rest) + sum(map(len, self.unplaced))


class Extension(NamedTuple):
    row: int
    token: int
    log_probability: float
    counted: bool
    progress: Progress


class TermPlacer:
    """Chooses so that every finished hypothesis holds its request's terms.

    A term's pieces after the first are not the model's choice, and do not count toward the score. If they
    did, the length penalty would reward padding the sentence to dilute them.
    `inside_word` (V,) marks the pieces that would run on from a term, as `s` does from `dog`.
    """

    def __init__(self, requests: Sequence[Request], options: SearchOptions, inside_word: Tensor) -> None:
        self._beam = options.beam
        self._caps = length_caps(requests, options.max_ratio)
        self._inside_word = inside_word
        self._progress: dict[tuple[int, Term], Progress] = {  # by sentence and pieces so far
            (index, ()): Progress(request.terms) for index, request in enumerate(requests)
        }

    def __call__(self, log_probabilities: Tensor, beams: Beams) -> Choice:
        keys = list(zip(beams.sentences.tolist(), map(tuple, beams.tokens.tolist()), strict=True))
        states = [self._progress[key] for key in keys]
        extensions = [*_term_pieces(log_probabilities, states)]
        extensions += self._free_pieces(log_probabilities, states, [tokens for _, tokens in keys])

        banks: dict[tuple[int, int, bool], list[Extension]] = defaultdict(list)
        for extension in extensions:
            sentence, tokens = keys[extension.row]
            owed = extension.progress.owed
            in_time = extension.token == EOS or len(tokens) + 1 + owed <= self._caps[sentence]
            if in_time and np.isfinite(extension.log_probability):
                banks[sentence, owed, bool(extension.progress.rest)].append(extension)

        totals, kept = beams.totals.tolist(), []
        self._progress = {}
        for (sentence, _, inside), bank in sorted(banks.items()):
            bank.sort(key=lambda option: -totals[option.row] - option.log_probability * option.counted)
            for extension in bank[: ROOM_INSIDE_TERMS if inside else self._beam]:
                key = (sentence, (*keys[extension.row][1], extension.token))
                if key not in self._progress:  # the same pieces by another route
                    self._progress[key] = extension.progress
                    kept.append(extension)
        return Choice(
            np.array([extension.row for extension in kept], np.int64),
            np.array([extension.token for extension in kept], np.int64),
            np.array([extension.log_probability for extension in kept], np.float32),
            np.array([extension.counted for extension in kept], bool),
        )

    def _free_pieces(
        self, log_probabilities: Tensor, states: list[Progress], histories: list[Term]
    ) -> Iterator[Extension]:
        """The model's own choices, for the rows that are not inside a term."""
        closing = torch.tensor([state.closing for state in states], device=log_probabilities.device)
        allowed = log_probabilities.masked_fill(closing[:, None] & self._inside_word, -torch.inf)
        values, tokens = (found.tolist() for found in top_pieces(allowed, self._beam))
        for row, state in enumerate(states):
            if state.rest:
                continue
            progress = Progress(state.unplaced)
            if tokens[row][0] == EOS:  # it has nothing more to say
                if not state.unplaced:
                    yield Extension(row, EOS, values[row][0], True, progress)
                continue
            for token, value in zip(tokens[row], values[row], strict=True):
                pieces = (*histories[row], token)
                if token != EOS and not any(pieces[-len(term) :] == term for term in state.unplaced):
                    yield Extension(row, token, value, True, progress)


def _term_pieces(log_probabilities: Tensor, states: list[Progress]) -> Iterator[Extension]:
    """Each row's ways to go on with its term, or to start one."""
    moves = []
    for row, state in enumerate(states):
        if state.rest:
            moves.append((row, state.rest, state.unplaced))
        else:
            for index, term in enumerate(state.unplaced):
                if term not in state.unplaced[:index]:
                    moves.append((row, term, state.unplaced[:index] + state.unplaced[index + 1 :]))
    values = log_probabilities[[row for row, _, _ in moves], [pieces[0] for _, pieces, _ in moves]].tolist()
    for (row, pieces, unplaced), value in zip(moves, values, strict=True):
        yield Extension(row, pieces[0], value, not states[row].rest, Progress(unplaced, pieces[1:], True))
