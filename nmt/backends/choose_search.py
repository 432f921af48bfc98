"""The chooser's first question for a translation, which needs no torch: can the native engine do it?"""

import logging
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from nmt.backends.fingerprints import change_in, change_to, untouched
from nmt.backends.native.engine import NativeSearch
from nmt.backends.native.library import load_library, why_no_library
from nmt.backends.native.weights import uncovered_part
from nmt.config.schema import SpeedConfig
from nmt.search.batching import BUDGETS
from nmt.search.searcher import Searcher
from nmt.search.shortlist import Shortlist
from nmt.storage.model_folder import TrainedModel

if TYPE_CHECKING:
    from nmt.backends.choose import Activity
    from nmt.search.stepped import SteppedSearch

log = logging.getLogger(__name__)

SEARCH = tuple(
    f"nmt.search.{name}" for name in ("beam", "constraints", "hypotheses", "rules", "sampling", "steppers")
)


def choose_search(
    activity: "Activity", models: Sequence[TrainedModel], device: str, speed: SpeedConfig, fast: bool
) -> Searcher:
    """Several models are an ensemble."""
    native = _native(activity, models, fast) if device == "cpu" and (speed.fused or fast) else None
    budget = BUDGETS[device.partition(":")[0]]
    stepped, target = partial(_stepped, activity, models, device, speed, fast), models[0].vocabulary.target
    exact = partial(choose_search, activity, models, device, speed, False) if fast else None
    return Searcher(budget, native, stepped, exact, target, models[0].profile().habits_of(target))


def _native(activity: "Activity", models: Sequence[TrainedModel], fast: bool) -> NativeSearch | None:
    model, library = models[0], load_library()
    missing = next(filter(None, (uncovered_part(each.card.model) for each in models)), None)
    why = (
        f"the native engine does not cover {missing}"
        if missing
        else next(filter(None, map(_change, models)), None)
    )
    if why or library is None:
        narrower = ", so --fast only narrows the beam" if fast else ""
        level = logging.INFO if why else logging.WARNING
        log.log(level, "%s with PyTorch, which is slower%s: %s", activity, narrower, why or why_no_library())
        return None
    has_words = fast and all(side.units == "subwords" for side in model.vocabulary)
    table = model.word_table() if has_words else None
    shortlist = Shortlist(table, model.vocabulary) if table else None

    def engine(own: TrainedModel, others: Sequence[NativeSearch] = ()) -> NativeSearch:
        with own.checking_weights():
            weights = own.weight_arrays()
            return NativeSearch(library, weights, own.card.model, own.vocabulary, fast, shortlist, others)

    native = engine(model, list(map(engine, models[1:])))
    # A translation is often one line of a script, so it speaks up only if it is slower than it could be.
    level = logging.DEBUG if activity == "Translating" else logging.INFO
    log.log(level, "%s natively: %s, %s", activity, library.instruction_set, "int8" if fast else "fp32")
    return native


def _change(model: TrainedModel) -> str | None:
    """The engine mirrors the whole network and the search. Only if they may have changed is torch needed."""
    if untouched("nmt.model.", "nmt.search."):
        return None
    from torch.nn import ModuleList

    for part in model.network.modules():
        if not isinstance(part, ModuleList) and (why := change_to(part)):
            return f"{type(part).__name__} is not the native engine's ({why})"
    return change_in(*SEARCH)


def _stepped(
    activity: "Activity", models: Sequence[TrainedModel], name: str, speed: SpeedConfig, fast: bool
) -> "SteppedSearch":
    import torch

    from nmt.backends.choose import choose
    from nmt.search.stepped import SteppedSearch
    from nmt.system.devices import current

    device = torch.device(name)
    networks = [model.network.eval().to(device) for model in models]
    with current(device), torch.no_grad():
        backends = [choose(activity, network, speed) for network in networks]
    fused = backends[0].fused_search if len(backends) == 1 else None
    steppers = [backend.stepper for backend in backends]
    return SteppedSearch(networks, steppers, fused, models[0].vocabulary.target, fast)
