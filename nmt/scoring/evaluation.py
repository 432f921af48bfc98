"""Everything that is said of one system's translations: scores, their certainty, and where they are weak."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from nmt.errors import UsageError
from nmt.scoring import DEFAULT_METRICS, METRIC_TITLES
from nmt.scoring.bootstrap import interval_radius, paired_p_value, resampled_scores, resampled_signature
from nmt.scoring.metrics import COMPOSED, Measurement, Scorer, tokeniser_for
from nmt.text.lines import checked_lines

BAND_STARTS = (0, 10, 20, 30, 40, 60)  # reference lengths, in BLEU's tokens
FEWEST_LINES_TO_RESAMPLE = 30

logger = logging.getLogger(__name__)


class MetricResult(NamedTuple):
    score: float
    signature: str
    mean: float | None = None  # over the resamples
    ci: float | None = None  # the 95% interval is mean ± ci
    p_value: float | None = None  # of the difference from the baseline


class LengthBand(NamedTuple):
    shortest: int
    longest: int | None
    sentences: int
    bleu: float


class WeakSentence(NamedTuple):
    line: int  # counted from 1
    chrf: float
    hypothesis: str
    reference: str


@dataclass(frozen=True)
class Evaluation:
    scores: dict[str, MetricResult]
    length_ratio: float  # tokens in the hypotheses over tokens in the references
    by_length: list[LengthBand]
    worst: list[WeakSentence]
    _resamples: dict[str, np.ndarray] = field(repr=False, compare=False)
    _references: list[list[str]] = field(repr=False)


def evaluate(
    hypotheses: Iterable[str],
    references: Iterable[str] | Iterable[Iterable[str]],
    *,
    lang: str | None = None,
    tokenize: str | None = None,
    lowercase: bool = False,
    metrics: Sequence[str] = DEFAULT_METRICS,
    confidence: bool = False,
    baseline: Evaluation | None = None,
    worst: int = 0,
) -> Evaluation:
    """Scores translations with sacreBLEU.

    `references` is one list of lines, or several such lists. `lang` is the target language, which chooses
    BLEU's tokeniser unless `tokenize` does; without either, the references' script chooses it.
    `metrics` are among bleu, chrf, chrf++, ter, accuracy and ser.
    `confidence` adds 95% intervals. `baseline`, another system's evaluation made with `confidence`, adds
    p-values too. `worst` asks for that many sentences with the lowest chrF. Bad arguments raise ValueError.
    """
    needed = _needed_metrics(metrics, worst)
    hypotheses, references = _listed(hypotheses, "the hypotheses"), _listed_references(references)
    scorer = Scorer(None, tokenize or tokeniser_for(lang, references[0], "bleu" in metrics), lowercase)
    measured = {name: scorer.measure(name, hypotheses, references) for name in needed}
    if confidence and not baseline and len(hypotheses) < FEWEST_LINES_TO_RESAMPLE:
        logger.warning(
            f"intervals and p-values are unreliable on fewer than {FEWEST_LINES_TO_RESAMPLE} lines"
        )
    resamples = {name: resampled_scores(measured[name]) for name in metrics if confidence or baseline}
    scores = {name: _result(measured[name], resamples.get(name)) for name in metrics}
    first_references = [next(filter(str.strip, lines), "") for lines in zip(*references, strict=True)]
    hypothesis_length, reference_length = measured["bleu"].counts[:, :2].sum(axis=0).tolist()
    evaluation = Evaluation(
        scores=scores,
        length_ratio=hypothesis_length / reference_length if reference_length else 0.0,
        by_length=_length_bands(measured["bleu"], [scorer.token_count(line) for line in first_references]),
        worst=_weakest(measured["chrf"], hypotheses, first_references, worst) if worst > 0 else [],
        _resamples=resamples,
        _references=references,
    )
    if baseline:
        scores.update({name: _tested_against(baseline, evaluation, name) for name in metrics})
    return evaluation


def _needed_metrics(asked: Sequence[str], worst: int) -> list[str]:
    """BLEU gives the lengths, and chrF the worst lines. TER and SER come first, as they may refuse a text."""
    if not asked or not set(asked) <= set(METRIC_TITLES):
        raise UsageError(f"metrics must be a list of names among {', '.join(METRIC_TITLES)}, not {asked!r}")
    needed = {"bleu", "chrf", *asked} if worst > 0 else {"bleu", *asked}
    return [name for name in reversed(METRIC_TITLES) if name in needed]


def _listed(lines: Any, what: str) -> list[str]:
    if isinstance(lines, str) or not isinstance(lines, Iterable):
        raise UsageError("hypotheses must be a list of lines, and references a list of such lists")
    return list(checked_lines(lines, what, surrogates=True))  # they do a score no harm


def _listed_references(references: Any) -> list[list[str]]:
    if isinstance(references, Iterable) and not isinstance(references, str):
        references = list(references)
        if references and isinstance(references[0], Iterable) and not isinstance(references[0], str | bytes):
            return [_listed(lines, f"reference {number}") for number, lines in enumerate(references, 1)]
    return [_listed(references, "the references")]


def _result(measurement: Measurement, resamples: np.ndarray | None) -> MetricResult:
    score, signature = measurement.corpus_score()
    if resamples is None:
        return MetricResult(score, signature)
    mean, radius = float(resamples.mean()), interval_radius(resamples)
    return MetricResult(score, resampled_signature(signature), mean, radius)


def _tested_against(baseline: Evaluation, system: Evaluation, metric: str) -> MetricResult:
    ours, theirs = system.scores[metric], baseline.scores.get(metric)
    signatures = {each.signature.replace(COMPOSED, "") for each in (ours, theirs) if each}
    if theirs is None or len(signatures) > 1 or baseline._references != system._references:
        raise UsageError("the baseline needs confidence=True, and the same references, metrics and settings")
    differences = system._resamples[metric] - baseline._resamples[metric]
    return ours._replace(p_value=paired_p_value(ours.score - theirs.score, differences))


def _length_bands(bleu: Measurement, lengths: Sequence[int]) -> list[LengthBand]:
    band_of = np.searchsorted(BAND_STARTS, lengths, side="right") - 1
    bands = []
    for band in np.unique(band_of).tolist():
        counts = bleu.counts[band_of == band]
        longest = BAND_STARTS[band + 1] - 1 if band + 1 < len(BAND_STARTS) else None
        bands.append(LengthBand(BAND_STARTS[band], longest, len(counts), bleu.score_of(counts.sum(axis=0))))
    return bands


def _weakest(
    chrf: Measurement, hypotheses: Sequence[str], references: Sequence[str], count: int
) -> list[WeakSentence]:
    rows = enumerate(zip(chrf.counts, hypotheses, references, strict=True), 1)
    sentences = [
        WeakSentence(line, chrf.score_of(counts), hypothesis, reference)
        for line, (counts, hypothesis, reference) in rows
        if hypothesis.strip() or reference  # nothing for nothing is right, though chrF gives it 0
    ]
    return sorted(sentences, key=lambda sentence: sentence.chrf)[:count]
