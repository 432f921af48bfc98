"""The report: one HTML page that holds everything it shows, and runs no script."""

import time
from collections.abc import Callable, Sequence
from importlib import resources
from typing import NamedTuple

from nmt import __version__
from nmt.reporting.curves import curves_section
from nmt.reporting.facts import data_section, overview_section, settings_section
from nmt.reporting.markup import FONTS, escape
from nmt.reporting.runs import Run
from nmt.reporting.samples import attention_section, sentences_section


class Section(NamedTuple):
    title: str
    note: str
    render: Callable[[Sequence[Run]], str]


SECTIONS = (
    Section("Runs", "Validation BLEU is that of the best model, with its update.", overview_section),
    Section(
        "Curves",
        "Training loss includes the regularisers, such as label smoothing; validation loss does not.",
        curves_section,
    ),
    Section("Settings", "", settings_section),
    Section("Data", "", data_section),
    Section(
        "Sentences",
        "Validation sentences at the updates where their translations changed. "
        "<mark>Marked</mark> words are not in the reference.",
        sentences_section,
    ),
    Section(
        "Attention",
        "What the best model looks at in the source (columns) as it writes each piece (rows).",
        attention_section,
    ),
)


def report_page(runs: Sequence[Run]) -> str:
    style = resources.files(__package__).joinpath("report.css").read_text(encoding="utf-8")
    links = "".join(f'<a href="#{section.title.lower()}">{section.title}</a>' for section in SECTIONS)
    sections = "\n".join(
        f'<section id="{title.lower()}"><h2>{title}</h2><p class="note">{note}</p>\n{render(runs)}</section>'
        for title, note, render in SECTIONS
    )
    return f"""\
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Training report: {escape(", ".join(run.name for run in runs))}</title>
<style>
body {{ font-family: {FONTS}; }}
{style}</style>
</head>
<body>
<header>
<div><h1>Training report</h1>
<p class="note">nmt {__version__}, {escape(time.strftime("%Y-%m-%d %H:%M %Z"))}</p></div>
<nav>{links}</nav>
</header>
<main>
{sections}
</main>
</body>
</html>
"""
