"""CUDA graphs: work that is captured once, and then replayed without Python."""

import gc
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nmt.data.shapes import Shape
from nmt.system.stopping import signals_put_off

BATCHES_AHEAD = 32  # how far the host may run ahead of the GPU


def capture(work: Callable[[], None], pool: Any) -> torch.cuda.CUDAGraph:
    """On the current stream, which must not be the default one, with memory from a `graph_pool_handle`.

    Unlike `torch.cuda.graph`, this does not empty the allocator's cache for every graph, which takes long.
    """
    graph = torch.cuda.CUDAGraph()
    with signals_put_off(), ExitStack() as afterwards:
        if gc.isenabled():
            gc.disable()  # freeing some older graph would spoil the capture
            afterwards.callback(gc.enable)
        graph.capture_begin(pool, capture_error_mode="thread_local")
        afterwards.callback(graph.capture_end)
        work()
    return graph


class UpdateGraphs:
    """One graph for each batch shape's gradient, and one for the optimiser."""

    def __init__(
        self, backpropagate: Callable[[Tensor, Tensor], None], optimizer: Any, shapes: Sequence[Shape]
    ) -> None:
        device = optimizer.weights.device
        slots = max(shape.rows * (shape.source + shape.target) for shape in shapes)
        self._ids = torch.zeros(slots, dtype=torch.int64, device=device)  # every graph reads its batch here
        staging = torch.zeros(BATCHES_AHEAD, slots, dtype=torch.int64, pin_memory=True)
        self._staging = cycle([(row, row.numpy(), torch.cuda.Event()) for row in staging])
        # Graphs run one at a time and keep nothing, so they share memory. The largest claims it first.
        pool = torch.cuda.graph_pool_handle()
        shapes = sorted(shapes, key=lambda shape: shape.rows * (shape.source + shape.target), reverse=True)
        work = {shape: partial(backpropagate, *self._views(shape)) for shape in shapes}
        stream = torch.cuda.Stream(device)
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream), torch.autograd.set_multithreading_enabled(False):
            work[shapes[0]]()  # compiles the kernels; a batch of padding has no gradient
            optimizer.rehearse()
            torch.cuda.synchronize()
            torch.cuda.empty_cache()
            self._gradients = {shape: capture(function, pool) for shape, function in work.items()}
            self._step = capture(optimizer.step, pool)
        torch.cuda.current_stream().wait_stream(stream)

    def _views(self, shape: Shape) -> Sequence[Tensor]:
        ids = self._ids[: shape.rows * (shape.source + shape.target)]
        return ids.view(-1, shape.rows).split([shape.source, shape.target])

    def backpropagate(self, source: np.ndarray, target: np.ndarray) -> None:
        pinned, array, copied = next(self._staging)
        copied.synchronize()
        np.concatenate([source, target], axis=None, out=array[: source.size + target.size])
        self._ids.copy_(pinned, non_blocking=True)
        copied.record()
        self._gradients[Shape(len(source), *target.shape)].replay()

    def step(self) -> None:
        self._step.replay()
