"""The endless stream of training batches.

An epoch is cut into windows, each drawn evenly from the whole of every corpus and small enough to batch in
memory. A window depends only on the seed and its number, so a position is all that resuming needs.
"""

import itertools
import math
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from typing import NamedTuple, Protocol

import numpy as np

from nmt.alignment.word_table import WordTable
from nmt.arrays.ragged import Ragged
from nmt.arrays.store import Sentences, TokenCorpus
from nmt.config.schema import Config
from nmt.data.augmentation.augmenter import Augmenter
from nmt.data.shapes import Shape, choose_shapes, fill_shapes
from nmt.data.subword_dropout import merge_table, undo_merges
from nmt.text.directions import is_related
from nmt.text.special import EOS, PAD
from nmt.text.subwords import Vocabulary

WINDOW_TOKENS = 8_000_000
PART_TOKENS = 1_000_000
FREE_SHAPES = 64  # where a shape costs no graph
BATCHES_PER_SHAPE = 2  # with fewer, most pairs would only move up to the next shape
NO_IDS = np.empty((0, 0), np.int64)


class Position(NamedTuple):
    epoch: int = 0
    window: int = 0
    windows: int = 1  # in an epoch
    taken: int = 0  # of this window's batches
    window_batches: int = 1
    batches: int = 0  # since the run began

    @property
    def epochs(self) -> float:
        return self.epoch + (self.window + self.taken / self.window_batches) / self.windows


class Batch(NamedTuple):
    source: np.ndarray  # (S, B)
    target: np.ndarray  # (T, B)
    tokens: int  # real ones in the target
    position: Position  # after this batch


Ids = tuple[np.ndarray, np.ndarray, int]  # a batch without its position


class Players(Protocol):
    rank: int
    count: int

    def deal(self, hands: list[list[Batch]], dealer: int) -> list[Batch]: ...


def pad(rows: Sequence[Sequence[int]]) -> np.ndarray:
    """(longest + 1, B) ids, each row closed by EOS."""
    ids = np.full((len(rows), max(map(len, rows)) + 1), PAD, np.int64)
    for padded, row in zip(ids, rows, strict=True):
        padded[: len(row)], padded[len(row)] = row, EOS
    return np.ascontiguousarray(ids.T)


class BatchStream:
    def __init__(
        self,
        corpora: Sequence[TokenCorpus],
        vocabulary: Vocabulary,
        config: Config,
        fixed_shapes: bool,
        word_tables: Sequence[WordTable] = (),
    ) -> None:
        """Without `fixed_shapes`, each batch is cut down to its own longest sentences and real rows.

        Without `word_tables`, one for each corpus, no word is swapped and no phrase is added.
        """
        augments = config.training.copy_share or config.training.phrase_share
        self._augmenter = (
            Augmenter(corpora, vocabulary, word_tables, config) if word_tables and augments else None
        )
        self._corpora, self._seed, self._fixed_shapes = corpora, config.seed, fixed_shapes
        self._two_way_epochs, self._merge_dropout = config.training.two_way_epochs, config.vocab.dropout
        self._merges = [merge_table(side) for side in vocabulary] if self._merge_dropout else []
        tokens = sum(corpus.weight * corpus.tokens for corpus in corpora)
        self._windows = max(math.ceil(tokens / WINDOW_TOKENS), 1)
        sides = [corpus.source for corpus in corpora], [corpus.target for corpus in corpora]
        longest = [max(map(_longest, side)) + 1 for side in sides]
        self._longest = (max(longest), max(longest)) if self._two_way_epochs else (longest[0], longest[1])

        source, target = (side.lengths + 1 for side in self._pairs(self._two_way_epochs, self._windows - 1))
        budget = config.training.batch_tokens
        useful = int(np.maximum(source, target).sum()) // budget // BATCHES_PER_SHAPE + 2
        most = min(config.speed.shapes if fixed_shapes else FREE_SHAPES, useful)
        self.shapes: list[Shape] = choose_shapes(source, target, self._longest, budget, most)
        self.batches_per_epoch = self._windows * sum(map(len, fill_shapes(source, target, self.shapes)))

    def batches(
        self, start: Position, with_related: bool = True, workers: Players | None = None, threads: int = 1
    ) -> Generator[Batch, None, None]:
        """Several `workers` take the batches in turn, and each has the ids only of its own."""
        dealt = self._dealt(start, with_related, workers, threads)
        with closing(dealt), ThreadPoolExecutor(1) as ahead:
            coming = ahead.submit(next, dealt)
            while True:
                window, coming = coming.result(), ahead.submit(next, dealt)
                yield from window

    def _dealt(
        self, start: Position, with_related: bool, workers: Players | None, threads: int
    ) -> Generator[list[Batch], None, None]:
        """The workers make the windows in turn, so that the work of each does not grow with their number."""
        rank, players = (workers.rank, workers.count) if workers else (0, 1)
        first = start.epoch * self._windows + start.window * self._windows // start.windows
        own, count = itertools.count(first + rank, players), start.batches
        with ThreadPoolExecutor(threads) as pool:
            coming = deque[Future[list[Ids]]]()
            for turn in itertools.count():
                while len(coming) < (threads if turn else 1):  # training waits for the first
                    coming.append(pool.submit(self._window, *divmod(next(own), self._windows), with_related))
                hands = []
                if turn % players == rank:
                    window, place = coming.popleft().result(), divmod(first + turn, self._windows)
                    # After a change of batch size, the same share of the window counts as done.
                    done = 0 if turn else start.taken * len(window) // start.window_batches
                    batches = [
                        Batch(*ids, Position(*place, self._windows, done + at, len(window), count + at))
                        for at, ids in enumerate(window[done:], 1)
                    ]
                    hands = [_hand(batches, start.batches + player, players) for player in range(players)]
                hand = workers.deal(hands, turn % players) if workers else hands[0]
                count += len(hand)
                yield hand

    def _window(self, epoch: int, window: int, with_related: bool) -> list[Ids]:
        source, target = self._pairs(epoch, window, with_related)
        rng = np.random.default_rng([self._seed, epoch, window, 2])
        order = rng.permutation(len(source.lengths))
        batches: list[Ids] = []
        filled = fill_shapes(source.lengths[order] + 1, target.lengths[order] + 1, self.shapes)
        for shape, places in zip(self.shapes, filled, strict=True):
            rows = np.where(places < 0, -1, order[places])
            sources, targets = source.padded(rows, shape.source), target.padded(rows, shape.target)
            sizes = np.count_nonzero(targets != PAD, axis=(1, 2)).tolist()
            if self._fixed_shapes:
                batches += zip(sources, targets, sizes, strict=True)
            else:
                batches += zip(map(_trimmed, sources), map(_trimmed, targets), sizes, strict=True)
        return [batches[index] for index in rng.permutation(len(batches))]

    def _pairs(self, epoch: int, window: int, with_related: bool = True) -> tuple[Ragged, Ragged]:
        used = [at for at, corpus in enumerate(self._corpora) if with_related or not is_related(corpus.tag)]
        parts = [part for index in used for part in self._parts(index, epoch, window)]
        sides = [Ragged.joined(side) for side in zip(*parts, strict=True)]
        rng = np.random.default_rng([self._seed, epoch, window, 1])
        for side, merges in enumerate(self._merges):
            whole = sides[side]
            split = Ragged.packed(*undo_merges(whole.tokens, whole.lengths, merges, self._merge_dropout, rng))
            sides[side] = whole.replaced(split.lengths < self._longest[side], split)
        source, target = sides
        if epoch < self._two_way_epochs:
            swapped = rng.random(len(source.lengths)) < 0.5
            return source.replaced(swapped, target), target.replaced(swapped, source)
        return source, target

    def _parts(self, index: int, epoch: int, window: int) -> Iterator[tuple[Ragged, Ragged]]:
        """One corpus's pairs for a window, some at a time, since aligning takes much memory for each."""
        corpus, drawn = self._corpora[index], self._draw(index, epoch, window)
        tokens = len(drawn) * corpus.tokens // max(len(corpus.source), 1)
        rng = np.random.default_rng([self._seed, epoch, window, 5, index])
        for rows in np.array_split(drawn, tokens // PART_TOKENS + 1):
            pairs = Ragged.read(corpus.source, rows), Ragged.read(corpus.target, rows)
            yield self._augmenter.augmented(index, pairs, self._longest, rng) if self._augmenter else pairs

    def _draw(self, index: int, epoch: int, window: int) -> np.ndarray:
        """A corpus's rows for one window. A stride coprime to its size visits each row once, in no memory."""
        corpus, rng = self._corpora[index], np.random.default_rng([self._seed, epoch, index, 3])
        size, draws = len(corpus.source), corpus.epoch_size
        turns = np.arange(draws * window // self._windows, draws * (window + 1) // self._windows)
        if not len(turns):
            return turns
        stride = int(rng.integers(1, size + 1))
        while math.gcd(stride, size) != 1:
            stride += 1
        return np.sort((turns % size * stride + rng.integers(size)) % size)


def _hand(batches: list[Batch], own: int, players: int) -> list[Batch]:
    """All of them, but with ids only in the one after batch number `own`, and in every `players`th."""
    return [
        each._replace(source=NO_IDS, target=NO_IDS) if (each.position.batches - own - 1) % players else each
        for each in batches
    ]


def _longest(store: Sentences) -> int:
    step = 1 << 20
    starts = range(0, len(store.offsets) - 1, step)
    return max((int(np.diff(store.offsets[at : at + step + 1]).max()) for at in starts), default=0)


def _trimmed(ids: np.ndarray) -> np.ndarray:
    real = ids != PAD
    return np.ascontiguousarray(ids[: real.any(1).sum(), : real[0].sum()])
