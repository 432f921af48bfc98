"""Pairs the sentences of two texts that say the same things in the same order.

As in Moore (2002), lengths pick the few beads whose words are worth weighing. A bead is one or more
sentences of each text that translate each other. Texts are aligned a window at a time, so that time grows
linearly. Scores are log likelihood ratios, and a bead's marginal is the score of the best path through it.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from nmt.alignment.length_evidence import LengthEvidence
from nmt.alignment.line_arrays import lengths_of
from nmt.alignment.pair_scoring import Pairing
from nmt.text.words import gap_between_sentences

Shape = tuple[int, int]  # sentences of each text

WINDOW, LOOK_AHEAD = 1200, 300  # sentences; a passage that only one text has must be well under a window
SKIP = 4.0  # the cost of a sentence with no partner
PASSAGE, PASSAGE_SENTENCE = 10.0, 0.02  # and of a run of them
ROUNDS, CANDIDATES, BEAM = 3, 2, 18.0  # of each shape and sentence in a round, and how far below the best
MARGIN = 0.7  # by which a bead must beat every other use of its sentences
ROUNDING = 0.1
NEVER = np.float32(-1e9)


class Bead(NamedTuple):
    sources: range
    targets: range


class Passage(NamedTuple):
    sentences: Sequence[str]
    seams: np.ndarray  # the cost of joining each sentence with the one before it

    def window(self, start: int) -> "Passage":
        return Passage(self.sentences[start : start + WINDOW], self.seams[start : start + WINDOW])

    def joined(self, part: range) -> str:
        text = self.sentences[part.start]
        for index in part[1:]:
            text += gap_between_sentences(text, self.sentences[index]) + self.sentences[index]
        return text

    def runs(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        """The length and the cost of the `size` sentences from each one on."""
        ends, seams = np.append(0, lengths_of(self.sentences).cumsum()), self.seams.cumsum(dtype=np.float32)
        return ends[size:] - ends[:-size], seams[size - 1 :] - seams[: len(seams) - size + 1]


class Scoring(NamedTuple):
    shapes: Sequence[Shape]
    lengths: LengthEvidence
    pairing: Pairing | None  # without one, lengths alone decide


def align(source: Passage, target: Passage, scoring: Scoring) -> Iterator[Bead]:
    """The beads that are beyond doubt, in order."""
    row = column = 0
    sources, targets = source.sentences, target.sentences
    while row < len(sources) and column < len(targets):
        beads = _align_window(source.window(row), target.window(column), scoring)
        is_last = row + WINDOW >= len(sources) and column + WINDOW >= len(targets)
        if not is_last:
            beads = [bead for bead in beads if max(bead[0].stop, bead[1].stop) <= WINDOW - LOOK_AHEAD]
        for i, j in beads:
            yield Bead(range(row + i.start, row + i.stop), range(column + j.start, column + j.stop))
        if is_last:
            return
        if beads:
            row, column = row + beads[-1].sources.stop, column + beads[-1].targets.stop
        else:  # half a window on, in each text whose end this window does not reach
            row += WINDOW // 2 if row + WINDOW < len(sources) else 0
            column += WINDOW // 2 if column + WINDOW < len(targets) else 0


def _align_window(source: Passage, target: Passage, scoring: Scoring) -> list[Bead]:
    shapes, lengths, pairing = scoring
    scores = {}  # of the bead that starts at each source and target
    for height, width in shapes:
        if height <= len(source.sentences) and width <= len(target.sentences):
            (left, left_costs), (right, right_costs) = source.runs(height), target.runs(width)
            left, right = lengths.levels(left, right)
            by_level = lengths.table[left] - left_costs[:, None]
            scores[height, width] = by_level.take(right, axis=1) - right_costs
    if pairing:
        weighed = {shape: np.zeros(each.shape, bool) for shape, each in scores.items()}
        for _ in range(ROUNDS):
            for shape, marginals in _marginals(scores):
                marginals[weighed[shape]] = NEVER
                cells = _most_promising(marginals)
                scores[shape][cells] += _word_evidence(source, target, _beads(cells, shape), pairing)
                weighed[shape][cells] = True
        for shape, each in scores.items():
            each[~weighed[shape]] = NEVER
    return _beyond_doubt(scores)


def _beads(cells: tuple[np.ndarray, ...], shape: Shape) -> list[Bead]:
    starts = zip(cells[0].tolist(), cells[1].tolist(), strict=True)
    return [Bead(range(row, row + shape[0]), range(column, column + shape[1])) for row, column in starts]


def _most_promising(marginals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows, columns, every_row = [], [], np.arange(len(marginals))
    for _ in range(CANDIDATES):
        best = marginals.argmax(1)
        close = marginals[every_row, best] > -BEAM
        marginals[every_row, best] = NEVER
        rows.append(every_row[close])
        columns.append(best[close])
    return np.concatenate(rows), np.concatenate(columns)


def _word_evidence(source: Passage, target: Passage, beads: list[Bead], pairing: Pairing) -> np.ndarray:
    sources, targets = source.sentences, target.sentences
    # A bead that holds a learned pair must not have that pair vouch for it.
    learned = [any((sources[i], targets[j]) in pairing.learned for i, j in product(*bead)) for bead in beads]
    pairs = [(source.joined(bead.sources), target.joined(bead.targets)) for bead in beads]
    return pairing.words.of(pairs, learned)


def _beyond_doubt(scores: dict[Shape, np.ndarray]) -> list[Bead]:
    best, rivals = [], []
    for shape, marginals in _marginals(scores):
        rivals += _beads(np.nonzero(marginals > -MARGIN), shape)
        best += _beads(np.nonzero((marginals > -ROUNDING) & (scores[shape] > MARGIN - 2 * SKIP)), shape)
    uses = [np.bincount([index for bead in rivals for index in bead[side]]) for side in (0, 1)]
    alone = [bead for bead in best if all(uses[side][index] == 1 for side in (0, 1) for index in bead[side])]
    return sorted(alone, key=lambda bead: bead.sources.start)


def _marginals(scores: dict[Shape, np.ndarray]) -> Iterator[tuple[Shape, np.ndarray]]:
    """Less the score of the best path of all. A path ends where either text does."""
    before = _best_paths(scores, from_any_edge=False)
    after = _best_paths({shape: each[::-1, ::-1] for shape, each in scores.items()}, True)[::-1, ::-1]
    for (height, width), each in scores.items():
        yield (height, width), before[:-height, :-width] + each + after[height:, width:] - after[0, 0]


def _best_paths(scores: dict[Shape, np.ndarray], from_any_edge: bool) -> np.ndarray:
    """The best score for the first i sources and j targets."""
    rows, columns = (size + 1 for size in scores[1, 1].shape)
    best = np.empty((rows, columns), np.float32)
    skips, passage = (np.arange(columns, dtype=np.float32) * cost for cost in (SKIP, PASSAGE_SENTENCE))
    best[0] = 0 if from_any_edge else -np.minimum(skips, passage + PASSAGE)
    in_passage = np.full(columns, NEVER)
    for index in range(1, rows):
        in_passage = np.maximum(in_passage, best[index - 1] - PASSAGE) - PASSAGE_SENTENCE
        row = np.maximum(in_passage, best[index - 1] - SKIP)
        if from_any_edge:
            row[0] = 0
        for (height, width), each in scores.items():
            if height <= index:
                np.maximum(row[width:], best[index - height, :-width] + each[index - height], out=row[width:])
        best[index] = np.maximum(
            np.maximum.accumulate(row + skips) - skips,
            np.maximum.accumulate(row + passage) - passage - PASSAGE,
        )
    return best
