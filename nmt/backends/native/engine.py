"""The C engine in `c/engine`, as a search. C trusts what it gets, so every size and id is checked here."""

import math
import weakref
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from nmt.backends.native.library import Library
from nmt.backends.native.weights import list_weights
from nmt.config.schema import ModelConfig
from nmt.errors import RunError
from nmt.search.batching import Result, alike, batches, in_groups
from nmt.search.hypotheses import Forced, Found, Hypothesis, SearchTask, checked, length_caps, uniform_numbers
from nmt.search.options import (
    BANK_MARGIN,
    FAST_MARGIN,
    NEW_WORD_MARGIN,
    SHORTLIST_MARGIN,
    SearchOptions,
    margin_of,
)
from nmt.search.shortlist import Shortlist
from nmt.system.threads import THREAD_SHARE, cpu_threads
from nmt.text.special import EOS
from nmt.text.subwords import Vocabulary
from nmt.text.words import inside_word

MAX_TERMS, MAX_BEAM, MAX_STEPS = 32, 256, 2**15 - 1  # what the types in C hold
ROWS, SLOTS = 160, 1 << 13  # of a batch: hypotheses, and those times the source's length
BRIEF = 4e9  # multiplications that may keep Ctrl-C waiting

Lists = Sequence[list[int] | None]  # each task's shortlist, if it has one


class NativeSearch:
    """Threads may share one. With `fast`, matmuls are int8 and the beam has a margin."""

    honoured = {"beam", "length_penalty", "n_best", "max_ratio", "coverage_penalty", "no_repeat", "attention"}
    honoured |= {"sample", "temperature", "top_k", "top_p", "seed"}

    def __init__(
        self,
        library: Library,
        weights: Mapping[str, np.ndarray],
        config: ModelConfig,
        vocabulary: Vocabulary,
        fast: bool = False,
        shortlist: Shortlist | None = None,
        others: Sequence["NativeSearch"] = (),
    ) -> None:
        """The `others` of an ensemble have the same vocabulary, `fast` and shortlist."""
        self._library, self._config, self._vocabulary = library, config, vocabulary
        self._fast, self._shortlist, self._others = fast, shortlist, others
        self.load_weights(weights)

    def load_weights(self, weights: Mapping[str, np.ndarray]) -> None:
        """Raises ValueError unless they fit. A search that is under way keeps the old ones."""
        config, (source, target) = self._config, map(len, self._vocabulary)
        listed = list_weights(weights, config, source, None if self._vocabulary.shared else target)
        common = sorted(self._shortlist.common) if self._shortlist else []
        if common and (common[: EOS + 1] != [*range(EOS + 1)] or common[-1] >= target):
            raise ValueError("a shortlist holds the special pieces, and only pieces of the vocabulary")
        directions, layers = 1 + config.bidirectional, (config.encoder_layers, config.decoder_layers)
        sizes = [config.width, config.heads, directions, *layers, target, self._fast, len(common)]
        self._model = PackedModel(
            self._library, np.array(sizes, np.int32), np.array(common, np.int32), listed
        )
        self._parameters = sum(weight.size for weight in weights.values())

    def search(self, tasks: Sequence[SearchTask], options: SearchOptions) -> Found:
        """Either all of the tasks have terms, or none has."""
        if options.sample:  # each has a row of its own
            options = options.model_copy(
                update={"beam": max(options.n_best, options.beam * bool(tasks[0].terms))}
            )
        if not 1 <= options.n_best <= options.beam <= MAX_BEAM:
            raise ValueError(f"the beam holds the n best, and at most {MAX_BEAM}")
        rows = options.beam + 2 * max(len(task.terms) for task in tasks)  # each further bank may keep one
        return checked(self._in_batches(partial(self._search, options), rows, options.max_ratio, tasks))

    def attention(self, tasks: Sequence[SearchTask], hypotheses: Sequence[Hypothesis]) -> list[np.ndarray]:
        given = [SearchTask(task.source, each.tokens) for task, each in zip(tasks, hypotheses, strict=True)]
        members = [each._in_batches(each._attention, 1, 0, given) for each in (self, *self._others)]
        return [np.mean(blocks, 0) for blocks in zip(*members, strict=True)] if self._others else members[0]

    def force(self, tasks: Sequence[SearchTask], targets: Sequence[Sequence[list[int]]]) -> Forced:
        bare = [SearchTask(task.source) for task in tasks]
        rows = max(1, *map(len, targets))
        members = [each._in_batches(each._force, rows, 2, bare, targets) for each in (self, *self._others)]
        if not self._others:
            return members[0]
        return [
            [np.logaddexp.reduce(values) - math.log(len(members)) for values in zip(*own, strict=True)]
            for own in zip(*members, strict=True)
        ]

    def _in_batches(
        self,
        work: Callable[..., list[Result]],
        rows_each: int,
        max_ratio: float,
        tasks: Sequence[SearchTask],
        *beside: Sequence[object],
    ) -> list[Result]:
        """Longer work goes to other threads even if there is one, so that this one can hear Ctrl-C."""
        stop, lengths = np.zeros(1, np.int32), [len(task.source) + 1 for task in tasks]
        if len(tasks) == 1:
            steps = lengths[0] + rows_each * int(length_caps(tasks, max_ratio)[0])
            if (1 + len(self._others)) * steps * (
                self._parameters + 16 * lengths[0] * self._config.width
            ) < BRIEF:
                return work(stop, tasks, *beside)
        threads = THREAD_SHARE.get() or cpu_threads()
        most = min(ROWS // rows_each, -(-len(tasks) // threads))
        groups = batches(lengths, most, SLOTS // rows_each)
        with ThreadPoolExecutor(threads) as pool:
            try:
                each = map if THREAD_SHARE.get() == 1 else pool.map  # such a thread hears no signal anyway
                return in_groups(partial(work, stop), groups, tasks, *beside, each=each)
            finally:
                stop[0] = 1

    def _search(self, options: SearchOptions, stop: np.ndarray, tasks: list[SearchTask]) -> Found:
        """Tasks with a shortlist and those without have other margins, so they are searched apart."""
        shortlist = None if options.sample else self._shortlist  # any piece may be drawn
        own = [shortlist.own(task) if shortlist else None for task in tasks]
        unlisted = NEW_WORD_MARGIN if self._shortlist else FAST_MARGIN
        widths = (unlisted if each is None else SHORTLIST_MARGIN for each in own)
        margins = [margin_of(options, self._fast, each) for each in widths]
        return in_groups(partial(self._beam, options, stop), alike(margins), tasks, own, margins)

    def _beam(
        self,
        options: SearchOptions,
        stop: np.ndarray,
        tasks: list[SearchTask],
        own: Lists,
        margins: list[float],
    ) -> Found:
        caps = length_caps(tasks, options.max_ratio).tolist()
        owed = max(sum(len(term.pieces) for term in task.terms) for task in tasks)
        shape = len(tasks), options.n_best, max(caps) + owed + 1  # a term may replace a single piece
        counts, scores = np.zeros(shape[:2], np.int32), np.zeros(shape[:2])
        pieces, values = np.empty(shape, np.int32), np.empty(shape, np.float32)
        settings = [options.beam, options.n_best, options.no_repeat, options.length_penalty]  # as in search.h
        settings += [options.coverage_penalty, margins[0], BANK_MARGIN]
        settings += [options.sample, options.temperature, options.top_k or 0, options.top_p, shape[2]]
        numbers, positions = self._inputs(tasks, caps, own)
        others = [(each._model, _sinusoids(len(positions), each._config.width)) for each in self._others]
        addresses = [address for model, table in others for address in (model.handle, _address(table))]
        inputs = (
            *(numbers, positions, np.array(settings, float)),
            self._inside_word if owed or any(task.limits.stutter for task in tasks) else None,
            np.array([*addresses, 0], np.uintp) if others else None,
            uniform_numbers(tasks, options, shape[2]) if options.sample and not owed else None,
        )
        self._model.run("engine_search", stop, *inputs, counts, pieces, values, scores)
        return [
            [
                Hypothesis(pieces[at, rank, : count - 1].tolist(), values[at, rank, :count].tolist(), score)
                for rank, (count, score) in enumerate(zip(*found, strict=True))
                if count
            ]
            for at, found in enumerate(zip(counts.tolist(), scores.tolist(), strict=True))
        ]

    def _attention(self, stop: np.ndarray, tasks: list[SearchTask]) -> list[np.ndarray]:
        """Each task's prefix is its translation."""
        shapes = [(len(task.prefix) + 1, len(task.source) + 1) for task in tasks]
        ends = np.cumsum([rows * columns for rows, columns in shapes])
        blocks = np.empty(ends[-1], np.float32)
        inputs = self._inputs(tasks, [len(task.prefix) for task in tasks], [None] * len(tasks))
        self._model.run("engine_attention", stop, *inputs, blocks)
        return [
            block.reshape(shape) for block, shape in zip(np.split(blocks, ends[:-1]), shapes, strict=True)
        ]

    def _force(self, stop: np.ndarray, tasks: list[SearchTask], own: Sequence[Sequence[list[int]]]) -> Forced:
        """`own` are each task's targets."""
        order = sorted((at, ids, rank) for at, each in enumerate(own) for rank, ids in enumerate(each))
        numbers = [len(order)]
        for at, ids, _ in order:
            numbers += [at, *_counted([*ids, EOS], len(self._vocabulary.target))]
        ends = np.cumsum([0, *(len(ids) + 1 for _, ids, _ in order)]).tolist()
        values = np.empty(ends[-1], np.float32)
        inputs = self._inputs(tasks, [max(map(len, each), default=0) for each in own], [None] * len(tasks))
        self._model.run("engine_force", stop, *inputs, np.array(numbers, np.int32), values)
        found = {(at, rank): values[ends[i] : ends[i + 1]] for i, (at, _, rank) in enumerate(order)}
        return [[found[at, rank] for rank in range(len(each))] for at, each in enumerate(own)]

    def _inputs(self, tasks: list[SearchTask], caps: list[int], own: Lists) -> tuple[np.ndarray, np.ndarray]:
        """The numbers that `tasks.c` reads, and the positions that they can reach."""
        source_size, target_size = map(len, self._vocabulary)
        numbers = [len(tasks)]
        for (source, prefix, terms, _, limits), cap, listed in zip(tasks, caps, own, strict=True):
            if (
                len(source) > len(tasks[0].source)
                or len(terms) > MAX_TERMS
                or not len(prefix) <= cap < MAX_STEPS
            ):
                raise ValueError("a task is too large, or is out of order")
            numbers += [cap, len(terms), listed is not None, *limits, *_counted([*source, EOS], source_size)]
            numbers += _counted(prefix, target_size) + _counted(listed or [], target_size)
            for pieces, start, end in terms:
                if not pieces:
                    raise ValueError("a term has no pieces")
                span = range(len(source) + 1)[start:end]
                numbers += [span.start, span.stop, *_counted(pieces, target_size)]
        reach = max(len(tasks[0].source), *caps) + 1
        return np.array(numbers, np.int32), _sinusoids(1 << max(reach.bit_length(), 7), self._config.width)

    @cached_property
    def _inside_word(self) -> np.ndarray:
        return np.array(inside_word(self._vocabulary.target), np.uint8)


class PackedModel:
    """A model's weights as C has laid them out."""

    def __init__(
        self, library: Library, sizes: np.ndarray, common: np.ndarray, weights: Sequence[np.ndarray | None]
    ) -> None:
        self._c, self._arrays = library.c, (common, weights)  # C goes on reading some of them
        addresses = np.array([_address(weight) or 0 for weight in weights], np.uintp)
        self.handle = self._c.engine_new(*map(_address, (sizes, common, addresses)))
        if not self.handle:
            raise RunError("there is not enough memory for the model")
        weakref.finalize(self, self._c.engine_free, self.handle).atexit = False  # a thread may be in C

    def run(self, function: str, *arrays: np.ndarray | None) -> None:
        if not getattr(self._c, function)(self.handle, *map(_address, arrays)):
            raise RunError("there is not enough memory for this search; try a smaller --beam")


def _address(array: np.ndarray | None) -> Any:
    return None if array is None else array.ctypes.data


def _counted(ids: Sequence[int], size: int) -> list[int]:
    if ids and not 0 <= min(ids) <= max(ids) < size:
        raise ValueError(f"an id is outside the vocabulary of {size:,} pieces")
    return [len(ids), *ids]


@lru_cache(8)
def _sinusoids(count: int, width: int) -> np.ndarray:
    """As in `nmt.model.positions`."""
    half = width // 2
    frequencies = np.exp(np.arange(half, dtype=np.float32) * np.float32(-math.log(10_000) / (half - 1)))
    angles = np.arange(count, dtype=np.float32)[:, None] * frequencies
    return np.concatenate([np.sin(angles), np.cos(angles)], 1)
