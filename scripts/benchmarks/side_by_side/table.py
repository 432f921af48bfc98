"""The results as the Markdown table that docs/benchmarks.md holds."""

from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

from harness.report import header, row
from side_by_side.results import Command, Results, Training, Translation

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
        *rows(results.training, _training_cells(results)),
        *rows(results.translation, _translation_cells()),
    ]
    rate = f"{machine.matrix_rate / 1e9:,.0f} GFLOP/s in {machine.matrix_type} matmuls"
    notes = [f"- {TITLES[name]}: {run.arithmetic}" for name, run in results.training.items()]
    parts = [[f"{machine.description}; {rate}."], _lines(table) if systems else [], notes, *_recipe(results)]
    return "\n\n".join("\n".join(part) for part in parts if part)


def _lines(table: list[list[str]]) -> list[str]:
    return [header(*table[0]), *(row(*cells) for cells in table[1:])]


def _recipe(results: Results) -> Iterator[list[str]]:
    cells: dict[str, Callable[[Command], str]] = {
        "**Tokens/s**": lambda run: f"{run.tokens / run.training_seconds:,.0f}",
        "Validation BLEU": lambda run: f"{run.bleu:.1f}",
        "**Whole command**": lambda run: f"{run.whole_seconds:.1f} s",
        "before the first update": lambda run: f"{run.start_seconds:.1f} s",
        "training": lambda run: f"{run.training_seconds:.1f} s",
        "validating and saving": lambda run: f"{run.validation_seconds:.1f} s",
        "after the last validation": lambda run: f"{run.ending_seconds:.1f} s",
        "Whole command, with no kernel cached": lambda run: f"{run.cold_seconds:.1f} s",
        "Peak memory": lambda run: f"{run.peak_memory / 1e9:.2f} GB",
    }
    if runs := results.commands:
        head = ["The `speed` recipe with", *(f"`{setting}`" for setting in runs)]
        body = [[title, *map(cell, runs.values())] for title, cell in cells.items()]
        yield _lines([head, *body])
    if job := results.raw_translation:
        rate = f"{job.sentences_per_second:,.0f} sentences/s"
        yield [f"Its model translates the {job.lines:,} training sources under `--raw` at {rate}."]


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
