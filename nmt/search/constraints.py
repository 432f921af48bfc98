"""Beam search that must place terms: a grid search (Hokamp and Liu, 2017), guided by attention.

Hypotheses compete only within a bank: with those that have as many terms left to place. So one that has
paid for a term is not pushed out by one that has yet to. Only the bank with none left may end. A beam
for each bank is costly, so but for raw lines they share one, beside which each may keep its best.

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
from nmt.search.hypotheses import Beams, Choice, SearchTask, Term, TermState, length_caps
from nmt.search.options import BANK_MARGIN, SearchOptions
from nmt.search.steppers import Prediction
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


class TermPlacer:
    """Chooses so that every finished hypothesis holds its task's terms.

    `inside_word` (V,) marks the pieces that would run on from a term, as `s` does from `dog`. A shared
    beam narrows, and has a `margin`, as `Likeliest` does.
    """

    def __init__(
        self,
        tasks: Sequence[SearchTask],
        options: SearchOptions,
        inside_word: Tensor,
        margin: float = math.inf,
    ) -> None:
        self._rooms, self._shared, self._margin = [options.beam] * len(tasks), options.shares_beam, margin
        self._tasks, self._beam, self._inside_word = tasks, options.beam, inside_word
        self._caps = length_caps(tasks, options.max_ratio)

    def __call__(self, prediction: Prediction, beams: Beams) -> Choice:
        position, totals = beams.tokens.shape[1], beams.totals.tolist()
        banks: dict[tuple[int, int, bool], list[tuple[int, Extension]]] = defaultdict(list)
        for index, row in enumerate(self._rows(prediction, beams)):
            sentence = int(beams.sentences[index])
            for extension in _extensions(row, position, position >= len(self._tasks[sentence].prefix)):
                term_state = extension.term_state
                in_time = extension.token == EOS or position + 1 + term_state.owed <= self._caps[sentence]
                if in_time and math.isfinite(extension.log_probability):
                    inside = bool(term_state.rest or term_state.standing)
                    banks[sentence, len(term_state.unplaced), inside].append((index, extension))

        entries: dict[int, list[Banked]] = defaultdict(list)
        for (sentence, unplaced, _), bank in sorted(banks.items()):
            scored = [(totals[row] + each.log_probability + each.penalty, row, each) for row, each in bank]
            for rank, (total, index, each) in enumerate(
                sorted(scored, key=lambda entry: -entry[0])[: self._beam]
            ):
                entries[sentence].append(Banked(total, unplaced, rank == 0, index, each))
        if self._shared:
            entries = {sentence: self._share(sentence, each) for sentence, each in entries.items()}
        kept = [(entry.row, entry.extension) for each in entries.values() for entry in each]
        return Choice(
            np.array([index for index, _ in kept], np.int64),
            np.array([extension.token for _, extension in kept], np.int64),
            np.array([extension.log_probability for _, extension in kept], np.float32),
            np.array([extension.penalty for _, extension in kept], np.float32),
            np.fromiter((extension.term_state for _, extension in kept), object, len(kept)),
        )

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

    def _rows(self, prediction: Prediction, beams: Beams) -> Iterator[Outlook]:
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
        wanted = [state.rest[:1] or [term.pieces[0] for term in state.unplaced] for state in states]
        rows = [row for row, pieces in enumerate(wanted) for _ in pieces]
        found = iter(log_probabilities[rows, [piece for pieces in wanted for piece in pieces]].tolist())
        for row, state in enumerate(states):
            likeliest = list(zip(tokens[row], values[row], strict=True))
            term_pieces = {piece: next(found) for piece in wanted[row]}
            yield Outlook(
                state, (favourites[row], best[row]), mid_word[row], likeliest, term_pieces, attention[row]
            )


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
