"""The report's tables: how each run stands, its settings and its data."""

import json
import statistics
from collections.abc import Sequence
from datetime import timedelta

from nmt.data.summary import CorpusSummary, DataSummary
from nmt.reporting.markup import escape, run_label, table
from nmt.reporting.runs import Run

UNKNOWN = "–"


def overview_section(runs: Sequence[Run]) -> str:
    header = ["Run", "Languages", "Parameters", "Device", "Updates", "Epochs", "Training time", "Tokens/s"]
    rows = [[run_label(index, run.name), *_standing(run)] for index, run in enumerate(runs)]
    return f'<div class="card">{table([*header, "Validation BLEU", "Test BLEU"], rows, "numbers")}</div>'


def _standing(run: Run) -> list[str]:
    def latest(field: str, form: str, kind: str | None = None) -> str:
        values = (getattr(row, field) for row in reversed(run.of_kind(kind) if kind else run.rows))
        return next((escape(format(value, form)) for value in values if value is not None), UNKNOWN)

    seconds = max((row.seconds or 0 for row in run.rows), default=0)
    speeds = [row.tokens_per_second for row in run.rows if row.tokens_per_second]
    best = [row for row in run.of_kind("valid") if row.best and row.bleu is not None]
    return [
        " → ".join(f"<bdi>{escape(lang)}</bdi>" for lang in run.data.langs) if run.data else UNKNOWN,
        latest("parameters", ","),
        latest("device", ""),
        f"{max((row.step for row in run.rows), default=0):,}",
        latest("epoch", ".1f"),
        str(timedelta(seconds=round(seconds))),
        f"{statistics.median(speeds):,.0f}" if speeds else UNKNOWN,
        f"<b>{best[-1].bleu:.2f}</b> <small>at {best[-1].step:,}</small>" if best else UNKNOWN,
        latest("bleu", ".2f", "test"),
    ]


def settings_section(runs: Sequence[Run]) -> str:
    keys = dict.fromkeys(key for run in runs for key in run.settings)
    values = {key: [_setting(run, key) for run in runs] for key in keys}
    differing = [[escape(key), *cells] for key, cells in values.items() if len(set(cells)) > 1]
    shared = [[escape(key), cells[0]] for key, cells in values.items() if len(set(cells)) == 1]
    header = ["Settings that differ", *(run_label(index, run.name) for index, run in enumerate(runs))]
    if differing:
        first = table(header, differing, "settings differing")
    else:
        first = "<p>These runs have the same settings.</p>" if len(runs) > 1 else ""
    summary = f"The {len(shared)} settings they share" if len(runs) > 1 else f"All {len(shared)} settings"
    rest = table(["Setting", "Value"], shared, "settings")
    return f'<div class="card">{first}<details><summary>{summary}</summary>{rest}</details></div>'


def _setting(run: Run, key: str) -> str:
    if key not in run.settings:
        return UNKNOWN
    value = _without_unset(run.settings[key])
    return escape(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def _without_unset(value: object) -> object:
    if isinstance(value, dict):
        return {key: item for key, item in value.items() if item is not None}
    return [_without_unset(item) for item in value] if isinstance(value, list) else value


def data_section(runs: Sequence[Run]) -> str:
    """Runs on the same data share a card."""
    groups: dict[str, list[str]] = {}
    for index, run in enumerate(runs):
        facts = (
            _data_facts(run.data) if run.data else '<p class="empty">This run has no data/summary.json</p>'
        )
        groups.setdefault(facts, []).append(run_label(index, run.name))
    return "".join(
        f'<div class="card"><div class="legend">{"".join(labels)}</div>{facts}</div>'
        for facts, labels in groups.items()
    )


def _data_facts(data: DataSummary) -> str:
    vocabulary = f"{data.source_vocabulary:,}"
    tiles = {
        f"{'synthetic ' * data.synthetic}training pairs": f"{data.train_pairs:,}",
        f"validation pairs{', held out' * data.valid_held_out}": f"{data.valid_pairs:,}",
        "of them also in training": f"{data.valid_in_train:,}",
        "test pairs": f"{data.test_pairs:,}",
    }
    if data.shared_vocabulary:
        tiles["pieces, shared"] = vocabulary
    else:
        tiles["source and target pieces"] = f"{vocabulary} + {data.target_vocabulary:,}"
    header = [
        "Corpus",
        "Weight",
        "Read",
        "Empty",
        "Too long",
        "Length ratio",
        "Extra cells",
        "Held out",
        "Kept",
    ]
    corpora = table([*header, "Source tokens", "Target tokens"], map(_corpus_row, data.corpora), "numbers")
    shown = "".join(f"<div><dt>{label}</dt><dd>{figure}</dd></div>" for label, figure in tiles.items())
    return f'<dl class="tiles">{shown}</dl>{corpora}'


def _corpus_row(corpus: CorpusSummary) -> list[str]:
    dropped = (corpus.empty, corpus.too_long, corpus.length_ratio, corpus.ragged, corpus.held_out)
    counts = (corpus.read, *dropped, corpus.kept, corpus.source_tokens, corpus.target_tokens)
    tag = f" <code>{escape(corpus.tag)}</code>" if corpus.tag else ""
    return [
        f"<bdi>{escape(corpus.name)}</bdi>{tag}",
        f"{corpus.weight:g}",
        *(f"{count:,}" for count in counts),
    ]
