"""A sentence on its way through the search."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from nmt.search.hypotheses import Hypothesis, SearchTask
from nmt.translate.postprocess.literal_search import Located
from nmt.translate.preprocess.segmentation import SourceLine, SourceSentence
from nmt.translate.preprocess.substitution import Reading

NO_SPANS = Located([], [], [], [])


@dataclass(slots=True)
class Candidate:
    hypothesis: Hypothesis
    task: SearchTask
    reading: Reading
    output: str = ""
    located: Located = NO_SPANS
    score: float = 0.0


@dataclass(slots=True)
class Job:
    """A sentence that needs the model."""

    sentence: SourceSentence
    reading: Reading
    task: SearchTask
    tag: Sequence[int]
    candidates: list[Candidate] = field(default_factory=list)  # best first
    asides: list["Job | str"] = field(default_factory=list)  # for each of its own, a job or the answer


# Each line with a job for each sentence that needs the model. An ordinary line is only its job.
Prepared = list[tuple[SourceLine | None, list[Job | None]]]
