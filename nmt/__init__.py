"""Recurrent neural machine translation. `Translator`, `train` and `evaluate` are the whole public API."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"
__all__ = ["Translator", "evaluate", "train"]

if TYPE_CHECKING:
    from nmt.scoring.evaluation import evaluate
    from nmt.training.api import train
    from nmt.translate.translator import Translator
else:
    # Imported on first use, so that the help and scoring start without torch.
    _HOMES = {
        "Translator": "nmt.translate.translator",
        "evaluate": "nmt.scoring.evaluation",
        "train": "nmt.training.api",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'nmt' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
