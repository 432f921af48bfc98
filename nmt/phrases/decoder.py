"""Stack decoding with reordering (Koehn 2004), in plain Python. It is the authority for the native decoder.

A stack holds the hypotheses that cover one number of source words. Those that nothing to come can tell apart
share a node, which keeps every arc into it, so that the n best can be read off backwards.
"""

import heapq
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from nmt.arrays.ragged import Ragged
from nmt.phrases.language_model import END, START, LanguageModel
from nmt.phrases.table import AHEAD, BACK, IN_ORDER

BEAM = 16
REACH = 6  # a phrase out of order ends at most this far from the first word that is left
SEARCHED = 200  # arcs that are followed for each path that is asked for, and for each source word


class Options(NamedTuple):
    """The ways to translate the spans of some sentences: by sentence, start, end, and falling estimate.

    Scores are less each word's best share of any option, which stands for the cost of what is left.
    """

    offsets: np.ndarray  # where each sentence's options start, and where the last one's end
    starts: np.ndarray  # within the sentence
    ends: np.ndarray
    walls: np.ndarray  # all words before this place must be done, if the option comes out of order
    targets: Ragged
    scores: np.ndarray  # of the features that need no context
    estimates: np.ndarray  # with the language model's guess
    orientations: np.ndarray  # (N, 3) weighted
    language_weight: float
    distortion_weight: float


class Paths(NamedTuple):
    """By sentence, and then best first."""

    sentences: np.ndarray
    options: Ragged  # in the order of the translation


class Place(NamedTuple):
    gap: int  # the first source word that is left
    covered: int  # a bit for each word from there on
    end: int  # of the last phrase
    state: int  # of the language model


@dataclass
class LatticeNode:
    place: Place
    score: float
    arcs: list[tuple["LatticeNode", int, float]] = field(default_factory=list)  # from where, option, gain


Decoder = Callable[[LanguageModel, Options, int], Paths]


def decode(model: LanguageModel, options: Options, count: int) -> Paths:
    """For each sentence, up to `count` paths with different words. Every word must have an option."""
    owns = itertools.starmap(range, itertools.pairwise(options.offsets.tolist()))
    found = [_decode_sentence(model, options, own, count) for own in owns]
    return Paths(
        np.repeat(np.arange(len(found)), list(map(len, found))), Ragged.of([*itertools.chain(*found)])
    )


def _decode_sentence(model: LanguageModel, options: Options, own: range, count: int) -> list[list[int]]:
    spans, first = [], own.start
    for (start, end), group in itertools.groupby(zip(options.starts[own], options.ends[own], strict=True)):
        spans.append((int(start), int(end), range(first, first := first + len(list(group)))))
    size = max(end for _, end, _ in spans)
    stacks: list[list[LatticeNode]] = [[] for _ in range(size + 1)]
    stacks[0].append(LatticeNode(Place(0, 0, 0, int(model.states[START + 1])), 0.0))
    for done, stack in enumerate(stacks[:-1]):
        for node in sorted(stack, key=lambda node: -node.score):
            gap, covered = node.place[:2]
            for start, end, span in spans:
                in_reach = start == gap or options.walls[span.start] <= gap < start and end <= gap + REACH
                if in_reach and not covered & _bits(node.place, start, end):
                    _extend(model, options, node, span, stacks[done + end - start], size)
    return list(itertools.islice(_best_paths(stacks[-1][0], options, SEARCHED * (count + size)), count))


def _bits(place: Place, start: int, end: int) -> int:
    return (1 << end - start) - 1 << start - place.gap


def _extend(
    model: LanguageModel,
    options: Options,
    node: LatticeNode,
    span: range,
    stack: list[LatticeNode],
    size: int,
) -> None:
    before, start, end = node.place, int(options.starts[span.start]), int(options.ends[span.start])
    gap, covered = before.gap, before.covered | _bits(before, start, end)
    while covered & 1:
        gap, covered = gap + 1, covered >> 1
    orientation = IN_ORDER if start == before.end else AHEAD if start > before.end else BACK
    # The way back to the gap is paid for in advance (Moore and Quirk 2007).
    jumps = abs(start - before.end) + abs(end - gap) - abs(before.end - before.gap)
    distortion = options.distortion_weight * jumps
    for option in span:
        worst = min(stack, key=lambda node: node.score) if len(stack) == BEAM else None
        if worst and node.score + distortion + options.estimates[option] <= worst.score:
            return
        state, fluency = before.state, 0.0
        words = options.targets.row(option).tolist()
        for word in [*words, END] if gap == size else words:
            log_probability, state = model.step(state, word)
            fluency += log_probability
        gain = distortion + options.scores[option] + options.orientations[option, orientation]
        gain += options.language_weight * fluency
        score = node.score + gain
        if worst and score <= worst.score:
            continue
        place = Place(gap, covered, end, state) if gap < size else Place(size, 0, 0, 0)
        same = next((other for other in stack if other.place == place), None)
        if same is None:
            same = worst or LatticeNode(place, score)
            same.place, same.score, same.arcs = place, score, []
            if not worst:
                stack.append(same)
        same.score = max(same.score, score)
        same.arcs.append((node, option, gain))


def _best_paths(goal: LatticeNode, options: Options, patience: int) -> Iterator[list[int]]:
    """A* from the end, where a node's own score is the exact estimate of the rest."""
    order = itertools.count()
    waiting: list[tuple[float, int, float, LatticeNode, tuple[int, ...], list[int]]]
    waiting = [(-goal.score, next(order), 0.0, goal, (), [])]
    seen: set[tuple[Place, tuple[int, ...]]] = set()
    while waiting and len(seen) < patience:
        _, _, gained, node, words, path = heapq.heappop(waiting)
        if (node.place, words) in seen:
            continue
        seen.add((node.place, words))
        if not node.arcs:
            yield path
        for before, option, gain in reversed(node.arcs):
            longer = (*options.targets.row(option).tolist(), *words)
            entry = (
                -(before.score + (gained + gain)),
                next(order),
                gained + gain,
                before,
                longer,
                [option, *path],
            )
            heapq.heappush(waiting, entry)
