"""The report's sentences: how their translations changed, and what the best model attends to."""

import logging
import re
import string
from collections.abc import Sequence
from typing import NamedTuple

from nmt.errors import UsageError
from nmt.reporting.heatmap import attention_svg
from nmt.storage.card import find_model
from nmt.storage.history import Run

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


def by_sentence(runs: Sequence[Run]) -> dict[tuple[str, str], dict[int, list[Version]]]:
    """By source and reference, then by the run's index: runs with one validation text are shown together."""
    found: dict[tuple[str, str], dict[int, list[Version]]] = {}
    for index, run in enumerate(runs):
        for row in run.of_kind("valid"):
            for sample in row.samples:
                versions = found.setdefault((sample.source, sample.reference), {}).setdefault(index, [])
                if not versions or versions[-1].translation != sample.translation:
                    versions.append(Version(row.step, sample.translation))
    return found


def spread(versions: list[Version]) -> list[Version]:
    if len(versions) <= MOST_VERSIONS:
        return versions
    return [versions[index * (len(versions) - 1) // (MOST_VERSIONS - 1)] for index in range(MOST_VERSIONS)]


def marked(translation: str, reference: str) -> list[tuple[str, bool]]:
    """The words and the space between them, each with whether it is a word that the reference lacks."""
    expected = {_bare(word) for word in _WORD.findall(reference)}
    return [(part, bool(part.strip()) and _bare(part) not in expected) for part in _WORD.split(translation)]


def _bare(word: str) -> str:
    return (word.strip(_PUNCTUATION) or word).casefold()


def heat_maps(run: Run) -> list[str] | str:
    """SVG images, or why there are none."""
    sources = [source for source, _ in by_sentence([run]) if 0 < len(source.strip()) <= LONGEST_MAPPED]
    if not sources:
        return "No validation has logged a short sentence yet"
    try:
        folder = find_model(run.folder)
        from nmt.translate.translator import Translator  # torch is slow to import, and needed only here

        # On the CPU, since training may be using all of the GPU.
        translator = Translator.load(folder, device="cpu")
        found = list(translator.search(sources[:MOST_HEAT_MAPS], attention=True, no_memory=True))
    except UsageError as error:  # the rest of the report is still worth having
        logger.warning(f"no heat maps: {error}")
        return "The model could not be opened"
    return [attention_svg(best.source_pieces, best.pieces, best.attention) for best, *_ in found]
