"""Recurrent neural machine translation. The names in `__all__` are the whole public API."""

from importlib import import_module
from typing import TYPE_CHECKING

from nmt.errors import RunError, Stopped, UsageError

__version__ = "0.2.0"
__all__ = [
    "Translator", "Translation", "MemoryMatch", "PairScore",
    "train", "TrainingResult", "Sample",
    "evaluate", "Evaluation", "MetricResult", "LengthBand", "WeakSentence",
    "UsageError", "RunError", "Stopped",
]  # fmt: skip

if TYPE_CHECKING:
    from nmt.scoring.evaluation import Evaluation, LengthBand, MetricResult, WeakSentence, evaluate
    from nmt.search.hypotheses import PairScore
    from nmt.storage.metrics import Sample
    from nmt.storage.result import TrainingResult
    from nmt.training.api import train
    from nmt.translate.results import MemoryMatch, Translation
    from nmt.translate.translator import Translator
else:
    # Imported on first use, so that the help and scoring start without torch.
    _HOMES = {
        **dict.fromkeys(["Translator", "Translation", "PairScore"], "nmt.translate.translator"),
        **dict.fromkeys(["TrainingResult", "Sample"], "nmt.storage.result"),
        "MemoryMatch": "nmt.translate.results",
        "train": "nmt.training.api",
    }

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'nmt' has no attribute {name!r}")
        return getattr(import_module(_HOMES.get(name, "nmt.scoring.evaluation")), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
