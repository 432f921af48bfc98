"""The results as the Markdown table that docs/benchmarks.md holds."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from side_by_side.results import Results, Training, Translation

TITLES = {"nmt": "nmt", "opennmt": "OpenNMT-py 3.5.1", "joeynmt": "JoeyNMT 2.3.0"}
MISSING = "not measured"
FLOPS_PER_PARAMETER = 6  # for each token: a multiply and an add, once forward and twice backward

Figures = TypeVar("Figures")


def markdown(results: Results) -> str:
    machine = results.machine
    systems = [name for name in TITLES if name in results.training or name in results.translation]

    def rows(found: Mapping[str, Figures], cells: dict[str, Callable[[Figures], str]]) -> list[list[str]]:
        return [
            [title, *(cell(found[name]) if name in found else MISSING for name in systems)]
            for title, cell in cells.items()
            if found
        ]

    table = [
        ["", *(TITLES[name] for name in systems)],
        ["---", *("---:" for _ in systems)],
        *rows(results.training, _training_cells(results)),
        *rows(results.translation, _translation_cells()),
    ]
    rate = f"{machine.matrix_rate / 1e9:,.0f} GFLOP/s in {machine.matrix_type} matmuls"
    lines = [f"{machine.description}; {rate}.", "", *(f"| {' | '.join(row)} |" for row in table), ""]
    return "\n".join(
        lines + [f"- {TITLES[name]}: {run.arithmetic}" for name, run in results.training.items()]
    )


def _training_cells(results: Results) -> dict[str, Callable[[Training], str]]:
    def share(run: Training) -> str:
        flops = FLOPS_PER_PARAMETER * run.parameters * (run.tokens_per_second or 0)
        return f"{flops / results.machine.matrix_rate:.1%}" if flops else MISSING

    return {
        "Parameters": lambda run: f"{run.parameters / 1e6:.1f}M",
        "Updates": lambda run: f"{run.steps:,}",
        "Real target tokens an update": lambda run: f"{run.tokens_per_update:,.0f}",
        "**Real target tokens/s**": lambda run: (
            f"{run.tokens_per_second:,.0f}" if run.tokens_per_second else MISSING
        ),
        "Share of the matmul rate": share,
        "Launch to first update": lambda run: f"{run.seconds_to_first_update:.1f} s",
        "Training time to validation BLEU": _time_to_bleu,
        "Peak memory": lambda run: f"{run.peak_memory / 1e9:.2f} GB",
    }


def _time_to_bleu(run: Training) -> str:
    if not run.validations:
        return MISSING
    for validation in run.validations:
        if validation.bleu >= run.target_bleu:
            return f"{run.target_bleu:g} in {validation.seconds:.1f} s"
    best = max(validation.bleu for validation in run.validations)
    return f"{run.target_bleu:g} not reached; {best:.1f} in {run.seconds:.0f} s"


def _translation_cells() -> dict[str, Callable[[Translation], str]]:
    return {
        "**Sentences/s in translation**": lambda job: f"{job.sentences_per_second:,.1f}",
        "Lines translated": lambda job: f"{job.lines:,} of {job.split}",
        "Their BLEU; words a line": lambda job: f"{job.bleu:.1f}; {job.words_per_line:.1f}",
        "Parameters of that model": lambda job: f"{job.parameters / 1e6:.1f}M",
    }
