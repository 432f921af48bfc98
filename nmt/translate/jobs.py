"""A sentence on its way through the search."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from nmt.search.hypotheses import Hypothesis, SearchTask
from nmt.translate.postprocess.placeholder_search import Located
from nmt.translate.preprocess.segmentation import SourceLine, SourceSentence
from nmt.translate.preprocess.substitution import Reading

NOTHING_LIFTED = Located([], [], [], [], False)


@dataclass(slots=True)
class Candidate:
    hypothesis: Hypothesis
    task: SearchTask
    reading: Reading
    output: str = ""
    located: Located = NOTHING_LIFTED
    score: float = 0.0


@dataclass(slots=True)
class Job:
    """A sentence that needs the model."""

    sentence: SourceSentence
    reading: Reading
    task: SearchTask
    tag: Sequence[int]
    candidates: list[Candidate] = field(default_factory=list)  # best first


# Each line with a job for each sentence that needs the model. An ordinary line is only its job.
Prepared = list[tuple[SourceLine | None, list[Job | None]]]
ORDINARY = SourceSentence("", (), 0)
