"""Captures work as a CUDA graph."""

import gc
from collections.abc import Callable
from typing import Any

import torch


def capture(work: Callable[[], None], pool: Any) -> torch.cuda.CUDAGraph:
    """On the current stream, which must not be the default one, with memory from a `graph_pool_handle`.

    Unlike `torch.cuda.graph`, this does not empty the allocator's cache for every graph, which takes long.
    """
    graph, collecting = torch.cuda.CUDAGraph(), gc.isenabled()
    graph.capture_begin(pool, capture_error_mode="thread_local")
    gc.disable()  # freeing some older graph would spoil the capture
    try:
        work()
    finally:
        graph.capture_end()
        if collecting:
            gc.enable()
    return graph
