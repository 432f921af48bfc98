"""Keeps a peer's model small enough to copy between machines."""

from pathlib import Path
from typing import Any

import torch

from nmt.system.files import replacing


def save_in_half_precision(checkpoint: dict[str, Any], path: Path) -> None:
    """Each dictionary of weights in `checkpoint` is halved; tied weights stay one tensor."""
    halved: dict[tuple[int, torch.Size], torch.Tensor] = {}

    def halve(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: halve(item) for key, item in value.items()}
        if isinstance(value, torch.Tensor) and value.is_floating_point():
            return halved.setdefault((value.data_ptr(), value.shape), value.detach().half().cpu())
        return value

    with replacing(path) as file:
        torch.save(halve(checkpoint), file)
