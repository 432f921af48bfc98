"""Evaluations as text for people, and as JSON for programs."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from nmt.scoring import METRIC_TITLES
from nmt.scoring.bootstrap import SIGNIFICANCE_LEVEL, described_p_value
from nmt.scoring.evaluation import Evaluation, MetricResult
from nmt.scoring.robustness import Robustness
from nmt.text.lines import escaped


@dataclass
class System:
    name: str
    evaluation: Evaluation
    robustness: Robustness | None = None
    from_memory: Mapping[str, int] | None = None  # a model's lines, by their origin


def json_lines(systems: Sequence[System], sources: Sequence[str], by_length: bool) -> Iterator[str]:
    for system in systems:
        evaluation, robustness = system.evaluation, system.robustness
        record: dict[str, object] = {"system": system.name} if len(systems) > 1 else {}
        for metric, result in evaluation.scores.items():
            fields = {key: value for key, value in result._asdict().items() if value is not None}
            record[metric] = fields | ({"length_ratio": evaluation.length_ratio} if metric == "bleu" else {})
        if system.from_memory:
            record["memory"] = system.from_memory
        if by_length:
            record["by_length"] = [band._asdict() for band in evaluation.by_length]
        if evaluation.worst:
            record["worst"] = [
                sentence._asdict() | ({"source": sources[sentence.line - 1]} if sources else {})
                for sentence in evaluation.worst
            ]
        if robustness:
            kept = {"numbers": robustness.numbers._asdict(), "names": robustness.names._asdict()}
            record["robustness"] = {"bleu": robustness.bleu, **kept}
        yield json.dumps(record, ensure_ascii=False)


def text_lines(systems: Sequence[System], sources: Sequence[str], by_length: bool) -> Iterator[str]:
    yield from _one_system(systems[0].evaluation) if len(systems) == 1 else _comparison(systems)
    if counts := systems[0].from_memory:
        listed = ", ".join(f"{origin} {count:,}" for origin, count in counts.items())
        yield f"A memory gave {sum(counts.values()):,} lines ({listed}); --no-memory leaves a run's own out."
    if by_length:
        yield from ["", *_by_length(systems)]
    if systems[0].robustness:
        yield from ["", *_robustness(systems[0].robustness)]
    for system in systems:
        yield from _worst(system, sources)


def _one_system(evaluation: Evaluation) -> Iterator[str]:
    rows = [
        [METRIC_TITLES[name], _cell(result), result.signature] for name, result in evaluation.scores.items()
    ]
    return aligned([*rows, ["Length ratio", f"{evaluation.length_ratio:.3f}", ""]])


def _comparison(systems: Sequence[System]) -> Iterator[str]:
    baseline, scores = systems[0].name, systems[0].evaluation.scores
    rows = [
        [each.name, *map(_cell, each.evaluation.scores.values()), f"{each.evaluation.length_ratio:.3f}"]
        for each in systems
    ]
    yield from aligned([["System", *(METRIC_TITLES[name] for name in scores), "Length ratio"], *rows])
    yield ""
    yield f"± is the 95% interval. * differs from {baseline} (paired bootstrap, p < {SIGNIFICANCE_LEVEL})."
    yield from aligned([[METRIC_TITLES[name], result.signature] for name, result in scores.items()])


def _cell(result: MetricResult) -> str:
    cell = f"{result.score:.2f}"
    if result.ci is not None:
        cell += f" ± {result.ci:.2f}"
    if result.p_value is not None:
        cell += f" {described_p_value(result.p_value)}"
    return cell


def _by_length(systems: Sequence[System]) -> Iterator[str]:
    titles = ["BLEU"] if len(systems) == 1 else [f"BLEU of {system.name}" for system in systems]
    rows = [["Reference tokens", "Lines", *titles]]
    for bands in zip(*(system.evaluation.by_length for system in systems), strict=True):
        shortest, longest, sentences, _ = bands[0]
        label = f"{shortest}+" if longest is None else f"{shortest}-{longest}"
        rows.append([label, f"{sentences:,}", *(f"{band.bleu:.2f}" for band in bands)])
    return aligned(rows)


def _robustness(found: Robustness) -> Iterator[str]:
    clean = found.bleu["clean"]
    rows = [
        [name.replace("_", " "), f"{score:.2f}", f"{score / clean:.0%}" if clean else ""]
        for name, score in found.bleu.items()
    ]
    yield from aligned([["Form of the source", "Lowercased BLEU", "Of clean"], *rows])
    for name, (kept, total) in (("Numbers", found.numbers), ("Names", found.names)):
        yield f"{name} kept: " + (
            f"{kept / total:.0%} ({kept:,} of {total:,})" if total else "the text has none"
        )


def _worst(system: System, sources: Sequence[str]) -> Iterator[str]:
    for sentence in system.evaluation.worst:
        yield ""
        yield f"{system.name}, line {sentence.line}: chrF {sentence.chrf:.1f}"
        if sources:
            yield f"  source     {escaped(sources[sentence.line - 1])}"
        yield f"  reference  {escaped(sentence.reference)}"
        yield f"  output     {escaped(sentence.hypothesis)}"


def aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
