"""Beam search that must place terms: a grid search (Hokamp and Liu, 2017), guided by attention.

Hypotheses compete only within a bank: with those that have as many terms left to place. So one that has
paid for a term is not pushed out by one that has yet to. Only the bank with none left may end. A beam
for each bank is costly, so they share one, beside which each may keep its best.

A term is placed in one of two ways. The model may write it, at its own probabilities; that is always
possible. But a term that it does not know would derail it, and would cost as much in one place as in
another. So the model may instead write its own words, which the term replaces at the end. Each such word
costs the log of the attention on the term's source, and the word after them that of the attention elsewhere.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nmt.search.beam import top_pieces
from nmt.search.hypotheses import Beams, Choice, Prediction, SearchTask, Term, TermState, length_caps
from nmt.search.options import BANK_MARGIN, SearchOptions
from nmt.text.special import EOS

LEAST_ATTENTION = 1e-9


class Outlook(NamedTuple):
    """What the model makes of one hypothesis. Pieces come with their log-probabilities."""

    term_state: TermState
    favourite: tuple[int, float]
    mid_word: bool  # the favourite goes on with the word before it
    likeliest: list[tuple[int, float]]  # of the pieces that may follow, once a term is closed
    term_pieces: dict[int, float]  # those that would start a term or go on with one
    attention: np.ndarray  # (S,)

    def attention_on(self, term: Term) -> float:
        return min(
            max(float(self.attention[term.start : term.end].sum()), LEAST_ATTENTION), 1 - LEAST_ATTENTION
        )


class Extension(NamedTuple):
    token: int
    log_probability: float
    penalty: float  # for the attention
    term_state: TermState


class Banked(NamedTuple):
    """An extension in its bank."""

    total: float
    unplaced: int
    leads: bool  # it is its bank's best
    row: int
    extension: Extension


# Rows with their extensions: by sentence, the terms left to place, and whether they are inside a term.
Banks = dict[tuple[int, int, bool], list[tuple[int, Extension]]]


class TermPlacer:
    """Chooses so that every finished hypothesis holds its task's terms.

    `inside_word` (V,) marks the pieces that would run on from a term, as `s` does from `dog`. The
    beam narrows, and has a `margin`, as `Likeliest` does.
    """

    def __init__(
        self,
        tasks: Sequence[SearchTask],
        options: SearchOptions,
        inside_word: Tensor,
        margin: float = math.inf,
    ) -> None:
        self._rooms, self._margin = [options.beam] * len(tasks), margin
        self._tasks, self._beam, self._inside_word = tasks, options.beam, inside_word
        self._caps = length_caps(tasks, options.max_ratio)

    def __call__(self, prediction: Prediction, beams: Beams) -> Choice:
        totals = beams.totals.tolist()
        entries: dict[int, list[Banked]] = defaultdict(list)
        for (sentence, unplaced, _), bank in sorted(self._banks(prediction, beams).items()):
            scored = [(totals[row] + each.log_probability + each.penalty, row, each) for row, each in bank]
            scored.sort(key=lambda entry: -entry[0])
            for rank, (total, row, each) in enumerate(scored[: self._beam]):
                entries[sentence].append(Banked(total, unplaced, rank == 0, row, each))
        kept = [entry for sentence, each in entries.items() for entry in self._share(sentence, each)]
        return Choice(
            np.array([entry.row for entry in kept], np.int64),
            np.array([entry.extension.token for entry in kept], np.int64),
            np.array([entry.extension.log_probability for entry in kept], np.float32),
            np.array([entry.extension.penalty for entry in kept], np.float32),
            np.fromiter((entry.extension.term_state for entry in kept), object, len(kept)),
        )

    def _banks(self, prediction: Prediction, beams: Beams) -> Banks:
        """Every extension that could still end in time."""
        position = beams.tokens.shape[1]
        banks: Banks = defaultdict(list)
        for row, outlook in enumerate(self._outlooks(prediction, beams)):
            sentence = int(beams.sentences[row])
            for extension in _extensions(outlook, position, position >= len(self._tasks[sentence].prefix)):
                state = extension.term_state
                in_time = extension.token == EOS or position + 1 + state.owed <= self._caps[sentence]
                if in_time and math.isfinite(extension.log_probability):
                    inside = bool(state.rest or state.standing)
                    banks[sentence, len(state.unplaced), inside].append((row, extension))
        return banks

    def _share(self, sentence: int, entries: list[Banked]) -> list[Banked]:
        """The likeliest that fit, and each bank's best unless a likelier one has placed more terms."""
        entries = sorted(entries, key=lambda entry: -entry.total)
        best, room, fewest, kept = entries[0].total, self._rooms[sentence], math.inf, []
        for rank, entry in enumerate(entries):
            fits = rank < room and entry.total > best - self._margin
            if fits or (entry.leads and entry.unplaced <= fewest and entry.total > best - BANK_MARGIN):
                kept.append(entry)
            self._rooms[sentence] -= fits and entry.extension.token == EOS
            fewest = min(fewest, entry.unplaced)
        return [entry for entry in kept if self._rooms[sentence] or entry.extension.token == EOS]

    def _outlooks(self, prediction: Prediction, beams: Beams) -> Iterator[Outlook]:
        log_probabilities = prediction.log_probabilities
        attention = prediction.attention.float().cpu().numpy()
        states = [
            term_state or TermState(self._tasks[sentence].terms)
            for term_state, sentence in zip(beams.term_state, beams.sentences, strict=True)
        ]
        closing = torch.tensor([state.in_term for state in states], device=log_probabilities.device)
        allowed = log_probabilities.masked_fill(closing[:, None] & self._inside_word, -torch.inf)
        values, tokens = (found.tolist() for found in top_pieces(allowed, self._beam))
        best, favourites = (found[:, 0].tolist() for found in top_pieces(log_probabilities, 1))
        mid_word = self._inside_word[favourites].tolist()
        for row, term_pieces in enumerate(_term_pieces(log_probabilities, states)):
            likeliest = list(zip(tokens[row], values[row], strict=True))
            yield Outlook(
                states[row],
                (favourites[row], best[row]),
                mid_word[row],
                likeliest,
                term_pieces,
                attention[row],
            )


def _term_pieces(log_probabilities: Tensor, states: list[TermState]) -> list[dict[int, float]]:
    """For each row, the pieces that would start a term or go on with one. The device is asked once."""
    wanted = [state.rest[:1] or [term.pieces[0] for term in state.unplaced] for state in states]
    rows = [row for row, pieces in enumerate(wanted) for _ in pieces]
    found = iter(log_probabilities[rows, [piece for pieces in wanted for piece in pieces]].tolist())
    return [{piece: next(found) for piece in pieces} for pieces in wanted]


def _extensions(row: Outlook, position: int, replaceable: bool) -> Iterator[Extension]:
    state, penalty = row.term_state, 0.0
    if state.rest:
        yield Extension(
            state.rest[0], row.term_pieces[state.rest[0]], 0.0, state._replace(rest=state.rest[1:])
        )
        return
    replaced = state.replaced
    if state.standing:
        term, since = state.standing
        if row.favourite[0] != EOS:
            yield Extension(*row.favourite, 0.0 if row.mid_word else math.log(row.attention_on(term)), state)
        penalty, replaced = math.log(1 - row.attention_on(term)), (*replaced, (since, position, term.pieces))

    wants_to_end = row.likeliest[0][0] == EOS
    elsewhere = sum(math.log(1 - row.attention_on(term)) for term in state.unplaced)
    for token, value in row.likeliest:
        if (token == EOS) == wants_to_end and not (wants_to_end and state.unplaced):
            yield Extension(token, value, penalty + elsewhere, TermState(state.unplaced, replaced))
    for index, term in enumerate(state.unplaced):
        started = TermState(state.unplaced[:index] + state.unplaced[index + 1 :], replaced, in_term=True)
        yield Extension(
            term.pieces[0], row.term_pieces[term.pieces[0]], penalty, started._replace(rest=term.pieces[1:])
        )
        if replaceable and not row.mid_word and row.favourite[0] != EOS:
            attended = math.log(row.attention_on(term))
            yield Extension(*row.favourite, penalty + attended, started._replace(standing=(term, position)))
