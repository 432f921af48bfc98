"""The report's sentences: how their translations changed, and what the best model attends to."""

import logging
import re
import string
from collections.abc import Sequence
from typing import NamedTuple

from nmt.errors import UsageError
from nmt.model.card import find_model
from nmt.reporting.heatmap import attention_svg
from nmt.reporting.markup import escape, run_label
from nmt.reporting.runs import Run
from nmt.text.languages import language_of

MOST_VERSIONS = 8  # of one sentence
MOST_HEAT_MAPS = 3  # for one run
LONGEST_MAPPED = 300  # characters; the map of a longer source is too large to read

_IDEOGRAPHS = "\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"
_WORD = re.compile(f"([{_IDEOGRAPHS}]|[^\\s{_IDEOGRAPHS}]+)")  # captured, so that `split` keeps the words
_PUNCTUATION = string.punctuation + "«»„“”‘’¿¡…،؟।"

logger = logging.getLogger(__name__)


class Version(NamedTuple):
    step: int  # the first at which the sentence was translated so
    translation: str


class Sentence(NamedTuple):
    source: str
    reference: str


def histories(run: Run) -> dict[Sentence, list[Version]]:
    found: dict[Sentence, list[Version]] = {}
    for row in run.of_kind("valid"):
        for sample in row.samples:
            versions = found.setdefault(Sentence(sample.source, sample.reference), [])
            if not versions or versions[-1].translation != sample.translation:
                versions.append(Version(row.step, sample.translation))
    return found


def sentences_section(runs: Sequence[Run]) -> str:
    """Runs with the same validation text show each sentence together."""
    bodies: dict[Sentence, list[str]] = {}
    for index, run in enumerate(runs):
        source_lang, target_lang = run.data.langs if run.data else ("", "")
        for sentence, versions in histories(run).items():
            rows = bodies.setdefault(
                sentence,
                [
                    _row("Source", escape(sentence.source), source_lang, "given"),
                    _row("Reference", escape(sentence.reference), target_lang, "given"),
                ],
            )
            if len(runs) > 1:
                rows.append(f'<tr><td colspan="2" class="whose">{run_label(index, run.name)}</td></tr>')
            for step, translation in _spread(versions):
                rows.append(
                    _row(f"{step:,}", _marked(translation, sentence.reference), target_lang, "version")
                )
    if not bodies:
        return '<p class="empty">No validation has logged a sentence yet</p>'
    return "\n".join(
        f'<div class="card"><table class="sentence">{"".join(rows)}</table></div>' for rows in bodies.values()
    )


def _spread(versions: list[Version]) -> list[Version]:
    if len(versions) <= MOST_VERSIONS:
        return versions
    return [versions[index * (len(versions) - 1) // (MOST_VERSIONS - 1)] for index in range(MOST_VERSIONS)]


def _row(heading: str, text: str, lang: str, style: str) -> str:
    """`lang` picks between the Chinese and Japanese forms of a character; `dir` lets Arabic run leftward."""
    cell = f'<td dir="auto" lang="{language_of(lang) or ""}">{text}</td>'
    return f'<tr class="{style}"><th scope="row">{heading}</th>{cell}</tr>\n'


def _marked(translation: str, reference: str) -> str:
    """Marks the words that the reference lacks."""
    expected = {_bare(word) for word in _WORD.findall(reference)}
    return "".join(
        f"<mark>{escape(part)}</mark>" if part.strip() and _bare(part) not in expected else escape(part)
        for part in _WORD.split(translation)
    )


def _bare(word: str) -> str:
    return (word.strip(_PUNCTUATION) or word).casefold()


def attention_section(runs: Sequence[Run]) -> str:
    return "".join(
        f'<div class="card"><div class="legend">{run_label(index, run.name)}</div>{_heat_maps(run)}</div>'
        for index, run in enumerate(runs)
    )


def _heat_maps(run: Run) -> str:
    sources = [
        sentence.source for sentence in histories(run) if 0 < len(sentence.source.strip()) <= LONGEST_MAPPED
    ]
    if not sources:
        return '<p class="empty">No validation has logged a short sentence yet</p>'
    try:
        folder = find_model(run.folder)
        from nmt.translate.translator import Translator  # torch is slow to import, and needed only here

        # On the CPU, since training may be using all of the GPU.
        found = list(Translator.load(folder, device="cpu").search(sources[:MOST_HEAT_MAPS], attention=True))
    except UsageError as error:  # the rest of the report is still worth having
        logger.warning(f"no heat maps: {error}")
        return f'<p class="empty">{escape(error)}</p>'
    maps = "".join(attention_svg(best.source_pieces, best.pieces, best.attention) for best, *_ in found)
    return f'<div class="heatmaps">{maps}</div>'
