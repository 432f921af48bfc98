"""Times any system's translation in one way: text in to text out, with the model loaded."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from harness.timing import timed
from nmt.scoring.metrics import Scorer
from side_by_side.corpus import read_split
from side_by_side.plan import TARGET, Plan
from side_by_side.results import Translation

WARM_UP_LINES = 16
MOST_PASSES = 5
ENOUGH_SECONDS = 4.0


class LoadedModel(NamedTuple):
    translate: Callable[[list[str]], list[str]]
    parameters: int


def time_translation(plan: Plan, model: LoadedModel) -> Translation:
    """The fastest of as many passes as fit in a few seconds."""
    sources, references = (lines[: plan.translate_lines] for lines in read_split(plan, plan.translate_split))
    model.translate(sources[:WARM_UP_LINES])
    passes: list[float] = []
    while len(passes) < MOST_PASSES and sum(passes) < ENOUGH_SECONDS:
        outputs, seconds = timed(partial(model.translate, sources))
        passes.append(seconds.wall)
    return Translation(
        parameters=model.parameters,
        split=plan.translate_split,
        lines=len(sources),
        sentences_per_second=len(sources) / min(passes),
        bleu=Scorer(TARGET).bleu(outputs, [references]).score,
        words_per_line=sum(len(line.split()) for line in outputs) / len(outputs),
    )
