"""What goes into a search, what it keeps, and what comes out."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from nmt.config.schema import MAX_PIECES
from nmt.errors import RunError
from nmt.search.options import SearchOptions
from nmt.text.repetition import Limits

SPARE_PIECES = 10  # on top of the length ratio, which says little about a short source

Pieces = tuple[int, ...]


class Term(NamedTuple):
    """Target pieces that must stand for `source[start:end]`."""

    pieces: Pieces
    start: int
    end: int


class TermState(NamedTuple):
    """How far a hypothesis has come with its terms."""

    unplaced: tuple[Term, ...]
    replaced: tuple[
        tuple[int, int, Pieces], ...
    ] = ()  # start, end, and the term that takes those pieces' place
    in_term: bool = False  # its last piece is a term's, or stands in for one
    rest: Pieces = ()  # of the term that it is writing
    standing: tuple[Term, int] | None = None  # the term that its pieces stand in for, and since when

    @property
    def owed(self) -> int:
        """The pieces that it needs to write all that is left."""
        return len(self.rest) + sum(len(term.pieces) for term in self.unplaced)


class SearchTask(NamedTuple):
    """One sentence to translate, as ids without end marks."""

    source: list[int]
    prefix: Sequence[int] = ()  # the translation starts with these
    terms: tuple[Term, ...] = ()  # and holds each of these
    seed: tuple[int, ...] = ()  # sets this sentence's random draws apart from the others'
    limits: Limits = Limits()

    @property
    def term_pieces(self) -> set[int]:
        """They must be written whatever they repeat."""
        return {piece for term in self.terms for piece in term.pieces}


class Hypothesis(NamedTuple):
    """A finished translation, as ids."""

    tokens: list[int]  # without the end mark
    log_probabilities: Sequence[float] | np.ndarray  # of each token, then of the end mark
    score: float
    attention: np.ndarray | None = None  # (T, S), end marks included
    evidence: Sequence[float] = ()  # what a ranking knows of it
    # If it is made of phrases: its words, and (words, 2) the source words that each one's phrase translates.
    origins: tuple[list[str], np.ndarray] | None = None


Found = list[list[Hypothesis]]  # an n-best list for each task
Forced = list[list[np.ndarray]]  # for each task's given translations, their pieces' log-probabilities


class Prediction(NamedTuple):
    """Tensors, or arrays in an exported model."""

    log_probabilities: Any  # (R, V) fp32; the search may overwrite it
    attention: Any  # (R, S), zero on padding


class Stepper(Protocol):
    def start(self, sources: Sequence[Sequence[int]]) -> None:
        """Reads B sources, which have no end marks, and keeps one row for each."""

    def step(self, parents: np.ndarray, previous: np.ndarray, position: int) -> Prediction:
        """Row i continues the last step's row `parents[i]` with the piece `previous[i]`. Both are (R,)."""


class PairScore(NamedTuple):
    log_probability: float  # of the target and its end mark, given the source
    tokens: int  # in the target, with its end mark


def uniform_numbers(tasks: Sequence[SearchTask], options: SearchOptions, steps: int) -> np.ndarray:
    """(tasks, steps, samples), in (0, 1]. A task's numbers follow from its own seed, whatever its batch."""
    numbers = np.zeros((len(tasks), steps, options.n_best), np.float32)
    for own, task, cap in zip(numbers, tasks, length_caps(tasks, options.max_ratio), strict=True):
        generator = np.random.default_rng([options.seed, *task.seed])
        own[: cap + 1] = 1 - generator.random((cap + 1, options.n_best), np.float32)
    return numbers


def checked(finished: list[list[Hypothesis]]) -> list[list[Hypothesis]]:
    if not all(finished):
        raise RunError("the model's probabilities are not numbers: its weights have diverged")
    return finished


def length_cap(source_length: np.ndarray, max_ratio: float) -> np.ndarray:
    """The most pieces before a translation's end mark."""
    return np.minimum((source_length * max_ratio).astype(np.int64) + SPARE_PIECES, MAX_PIECES - 1)


def length_caps(tasks: Sequence[SearchTask], max_ratio: float) -> np.ndarray:
    """(B,) each task's cap. Pieces that are forced come on top."""
    sources = np.array([len(task.source) for task in tasks])
    forced = np.array([len(task.prefix) + sum(len(term.pieces) for term in task.terms) for task in tasks])
    return length_cap(sources, max_ratio) + forced


class Choice(NamedTuple):
    """The N extensions that survive a step, in order of sentence."""

    rows: np.ndarray  # (N,) the hypothesis that each extends
    tokens: np.ndarray  # (N,)
    log_probabilities: np.ndarray  # (N,)
    penalties: np.ndarray | float = 0.0  # (N,) also added to the totals; never above zero
    term_state: np.ndarray | None = None  # (N,) of `TermState`, if there are terms


class Beams(NamedTuple):
    """The R live hypotheses of a batch, in order of sentence. All have the same number of pieces, T."""

    sentences: np.ndarray  # (R,) which task each answers
    parents: np.ndarray  # (R,) its row at the step before
    tokens: np.ndarray  # (R, T)
    log_probabilities: np.ndarray  # (R, T)
    totals: np.ndarray  # (R,) their sum, with any penalties
    term_state: np.ndarray  # (R,) of `TermState` or None
    coverage: np.ndarray  # (R, S) attention summed so far; (R, 0) if no penalty needs it

    @classmethod
    def empty(cls, sentences: int, covered: int) -> Self:
        rows = np.arange(sentences)
        return cls(
            sentences=rows,
            parents=rows,
            tokens=np.zeros((sentences, 0), np.int64),
            log_probabilities=np.zeros((sentences, 0), np.float32),
            totals=np.zeros(sentences, np.float32),
            term_state=np.full(sentences, None),
            coverage=np.zeros((sentences, covered), np.float32),
        )

    def extend(self, choice: Choice) -> "Beams":
        rows = choice.rows
        return Beams(
            sentences=self.sentences[rows],
            parents=rows,
            tokens=np.column_stack([self.tokens[rows], choice.tokens]),
            log_probabilities=np.column_stack([self.log_probabilities[rows], choice.log_probabilities]),
            totals=self.totals[rows] + choice.log_probabilities + choice.penalties,
            term_state=self.term_state[rows] if choice.term_state is None else choice.term_state,
            coverage=self.coverage[rows],
        )

    def select(self, keep: np.ndarray) -> "Beams":
        return Beams(*(field[keep] for field in self))
