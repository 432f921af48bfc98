"""The beam search as CUDA graphs: for each shape, one for the encoder and one for a few steps."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from nmt.backends.graphs import capture
from nmt.backends.triton.fixed_search import FixedSearch, SearchShape, StepWeights
from nmt.data.batches import pad
from nmt.model.network import Network
from nmt.search.hypotheses import Hypothesis, SearchTask, checked, length_cap
from nmt.search.options import SearchOptions
from nmt.system.devices import slots_that_fit
from nmt.text.special import EOS

BATCH_SIZES = (2, 8, 32, 128, 512)  # sentences
SHORTEST_SOURCE = 16  # sources are padded to a power of two from here
HONOURED = {"beam", "n_best", "length_penalty", "max_ratio", "attention"}  # others need the plain search
MAX_BEAM = 16
MAX_SLOTS = 1 << 15  # sentences times source length
MAX_LOGITS = 1 << 26
MAX_SHAPES = 24
STEPS_PER_REPLAY = 4


class Captured(NamedTuple):
    search: FixedSearch
    begin: Callable[[], None]
    advance: Callable[[], None]


class GpuSearch:
    def __init__(self, network: Network, graphs: bool) -> None:
        self.weights = StepWeights(network)
        self._graphs = graphs
        self._slots = slots_that_fit(MAX_SLOTS, network.config.width, network.output_table.device)
        self._shapes: dict[SearchShape, Captured] = {}
        if graphs:
            self._stream = torch.cuda.Stream(network.output_table.device)
            self._pool = torch.cuda.graph_pool_handle()

    def offers(self, tasks: Sequence[SearchTask], options: SearchOptions) -> bool:
        forced = any(task.terms or task.prefix or any(task.limits) for task in tasks)
        return not options.beyond(HONOURED) and options.beam <= MAX_BEAM and not forced

    def search(self, tasks: Sequence[SearchTask], options: SearchOptions) -> list[list[Hypothesis]]:
        """Each batch's history is read on the host while the device works on the next."""
        found: list[list[Hypothesis]] = [[] for _ in tasks]
        unread: list[tuple[list[int], np.ndarray]] = []

        def read() -> None:
            while unread:
                batch, history = unread.pop()
                for index, hypotheses in zip(batch, read_history(history, len(batch), options), strict=True):
                    found[index] = hypotheses

        for batch, shape in self._batches(tasks, options):
            # No name here may hold a graph: one that died after the next capture would free its workspace.
            history = _replay(self._captured(shape), [tasks[index].source for index in batch], options, read)
            unread.append((batch, history))
        read()
        return checked(found)

    def _batches(
        self, tasks: Sequence[SearchTask], options: SearchOptions
    ) -> Iterator[tuple[list[int], SearchShape]]:
        lengths = [len(task.source) for task in tasks]
        order = sorted(range(len(tasks)), key=lengths.__getitem__, reverse=True)
        while order:
            source = max(SHORTEST_SOURCE, 1 << lengths[order[0]].bit_length())
            most = min(self._slots // source, MAX_LOGITS // (options.beam * len(self.weights.table)))
            sizes = [size for size in BATCH_SIZES if size <= most] or [BATCH_SIZES[0]]
            size = next((size for size in sizes if size >= len(order)), sizes[-1])
            steps = int(length_cap(np.array(source - 1), options.max_ratio)) + 1
            yield order[:size], SearchShape(size, source, options.beam, steps)
            order = order[size:]

    def _captured(self, shape: SearchShape) -> Captured:
        if shape not in self._shapes:
            if len(self._shapes) == MAX_SHAPES:
                self._forget_graphs()
            search = FixedSearch(self.weights, shape)

            def advance() -> None:
                for _ in range(STEPS_PER_REPLAY):
                    search.step()

            try:
                work = self._capture(search, advance) if self._graphs else (search.begin, advance)
            except BaseException:
                self._forget_graphs()  # the failed one takes cuBLAS's workspace with it
                raise
            self._shapes[shape] = Captured(search, *work)
        return self._shapes[shape]

    def _forget_graphs(self) -> None:
        """All go together, as they share a memory pool and cuBLAS's workspace."""
        self._shapes.clear()
        if self._graphs:
            self._pool = torch.cuda.graph_pool_handle()

    def _capture(self, search: FixedSearch, advance: Callable[[], None]) -> list[Callable[[], None]]:
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            search.begin()  # compiles the kernels, and lets cuBLAS allocate
            search.step()
            self._stream.synchronize()
            replays: list[Callable[[], None]] = [
                capture(work, self._pool).replay for work in (search.begin, advance)
            ]
        torch.cuda.current_stream().wait_stream(self._stream)
        return replays


def _replay(
    captured: Captured, sources: list[list[int]], options: SearchOptions, meanwhile: Callable[[], None]
) -> np.ndarray:
    """Returns the search's history."""
    search, begin, advance = captured
    _fill(search, sources, options)
    begin()
    replays = len(sources[0]) // STEPS_PER_REPLAY + 1  # it is seldom worth asking sooner
    for _ in range(replays):
        advance()
    meanwhile()
    while search.rooms.cpu().numpy().any():
        advance()
        replays += 1
    return search.history[: replays * STEPS_PER_REPLAY].to("cpu", copy=True).numpy()


def _fill(search: FixedSearch, sources: list[list[int]], options: SearchOptions) -> None:
    inputs, padded = np.zeros(search.inputs.shape, np.int64), pad(sources)
    inputs[: len(padded), : len(sources)] = padded
    inputs[-1, : len(sources)] = length_cap(np.array(list(map(len, sources))), options.max_ratio)
    search.inputs.copy_(torch.from_numpy(inputs))
    search.settings.copy_(torch.tensor([options.length_penalty, options.n_best == 1], dtype=torch.float32))


def read_history(history: np.ndarray, sentences: int, options: SearchOptions) -> list[list[Hypothesis]]:
    """Each sentence's n-best list from a history (T, 3, R) of pieces, parents and totals."""
    pieces, parents, totals = history[:, 0], history[:, 1], history[:, 2].view(np.float32)
    ends, rows = np.nonzero(pieces == EOS)
    scores = totals[ends, rows] / (ends + 1.0) ** options.length_penalty
    order = np.lexsort((-scores, rows // options.beam))
    owners = rows[order] // options.beam
    kept = np.arange(len(order)) - np.searchsorted(owners, owners) < options.n_best
    owners, ends, rows, scores = owners[kept], ends[order[kept]], rows[order[kept]], scores[order[kept]]

    steps = np.arange(ends.max(initial=0) + 1)
    paths = np.empty((len(rows), len(steps)), np.int64)
    for step in steps[::-1].tolist():
        paths[:, step] = rows
        rows = np.where(ends >= step, parents[step][rows], rows)
    values = np.diff(
        totals[steps, paths].clip(min=-1e30), prepend=np.float32(0)
    )  # empty slots lie past the end

    found: list[list[Hypothesis]] = [[] for _ in range(sentences)]
    columns = (
        owners.tolist(),
        ends.tolist(),
        pieces[steps, paths].tolist(),
        values.tolist(),
        scores.tolist(),
    )
    for owner, end, tokens, log_probabilities, score in zip(*columns, strict=True):
        found[owner].append(Hypothesis(tokens[:end], log_probabilities[: end + 1], score))
    return found
