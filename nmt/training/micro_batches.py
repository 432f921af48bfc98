"""Fits an update into a GPU's memory, by splitting each batch into parts whose gradients add up."""

import gc
import logging
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np
import torch

from nmt.data.shapes import Shape
from nmt.system.gpus import is_out_of_gpu_memory
from nmt.text.special import PAD

log = logging.getLogger(__name__)

Claim = TypeVar("Claim")

SPARED_SHARE, MOST_SPARED = 0.25, 4 << 30  # of the card, for validation
MOST_PARTS = 32


def fit(
    claim: Callable[[list[Shape]], Claim], shapes: Sequence[Shape], device: torch.device
) -> tuple[Claim, int]:
    """`claim` takes the memory that batches of some shapes need. Returns its result, and a batch's parts."""
    free, total = torch.cuda.mem_get_info(device)
    # The limit is our own, since Windows lends the host's memory instead of failing, at a tenth of the speed.
    limit = torch.cuda.memory_reserved(device) + free - min(SPARED_SHARE * total, MOST_SPARED, free / 2)
    parts, most = 1, min(MOST_PARTS, max(shape.rows for shape in shapes))
    while True:
        try:
            claimed = claim([shape._replace(rows=-(-shape.rows // parts)) for shape in shapes])
            if parts >= most or torch.cuda.memory_reserved(device) <= limit:
                break
            del claimed
        except RuntimeError as error:
            if parts >= most or not is_out_of_gpu_memory(error):
                raise
        parts *= 2
        gc.collect()
        torch.cuda.empty_cache()
    if parts > 1:
        log.info(
            f"Each batch goes in {parts} parts, to fit the {free / 2**30:.1f} GB that are free on the GPU; "
            "the updates keep their size"
        )
    return claimed, parts


def split(source: np.ndarray, target: np.ndarray, parts: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """source (S, B), target (T, B) -> batches of one shape. The last is filled with empty rows."""
    rows = -(-source.shape[1] // parts)
    if short := -source.shape[1] % rows:
        source, target = (np.pad(ids, [(0, 0), (0, short)], constant_values=PAD) for ids in (source, target))
    for start in range(0, source.shape[1], rows):
        part = slice(start, start + rows)
        yield np.ascontiguousarray(source[:, part]), np.ascontiguousarray(target[:, part])
