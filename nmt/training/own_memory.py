"""Finds out on the validation set whether a run's own pairs help as a memory, and from what likeness on."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from nmt.config.schema import Config
from nmt.data.survey import Survey
from nmt.errors import UsageError
from nmt.formats.reader import Pair
from nmt.scoring.overlap import merit, overlap_counts
from nmt.storage.model_folder import StoredModel
from nmt.text.normalising import canonical
from nmt.translate.languages import Languages
from nmt.translate.memory.memories import Memories, training_layer
from nmt.translate.memory.pair_alignment import PairAligner
from nmt.translate.memory.repair import Repairer

MOST_PAIRS = 200_000  # since each launch indexes them
LIKENESSES = (1.0, 0.9, 0.8, 0.7, 0.6, 0.5)
LEAST_GAIN, LUCK = 0.1, 100  # in points; and over the number of lines


def own_pairs(found: Survey, config: Config, tag: str | None, has_parent: bool) -> dict[str, str]:
    """Those that people wrote, with their markup, over the memory of the run that was fine-tuned."""
    pairs: dict[str, str] = {}
    if found.pairs > MOST_PAIRS or config.data.synthetic or config.validation.raw:
        return pairs
    if has_parent and config.training.init:
        with suppress(UsageError):  # a resumed run may have outlived it
            pairs = StoredModel(config.training.init).towards(tag).memory()
        for example in (*found.findings.valid, *found.findings.test):
            pairs.pop(canonical(example.source), None)
    synthetic = [str(file) for corpus in config.data.train if corpus.by_machine for file in corpus.files]
    for index, corpus in enumerate(found.corpora.train):
        if corpus.tag == tag and not any(map(corpus.paths[0].is_relative_to, synthetic)):
            for block in replace(found, masks=False).training_blocks(index, "remembering"):
                pairs.update((canonical(source), target) for source, target in block)
    return pairs


def least_likeness(
    pairs: dict[str, str],
    languages: Languages,
    tag: str | None,
    valid: Sequence[Pair],
    outputs: Sequence[str],
) -> float | None:
    """None unless repairing the run's `outputs` by the `pairs` clearly gains."""
    ids = languages.tags.default(tag)
    repairer = Repairer(PairAligner(languages.table), languages.style(*ids).caser, languages.langs_of(ids))
    memories, counts, likenesses = Memories([training_layer(pairs, LIKENESSES[-1])], repairer), [], []
    for (line, reference), output in zip(valid, outputs, strict=True):
        first, _, rest = line.partition(" ")
        own, source = (first, rest) if first in languages.tags else (None, line)
        # A source that was trained on would only show that the memory has it.
        matches = memories.matches(source) if own == tag and not memories.exact(source) else []
        counts.append(
            overlap_counts([output, memories.repaired(matches, source, output) or output], reference)
        )
        likenesses.append(matches[0][1].likeness if matches else 0)
    both, lines = np.array(counts), np.arange(len(counts))
    merits = [
        merit(both[lines, np.greater_equal(likenesses, least).astype(int)].sum(0)) for least in LIKENESSES
    ]
    gain = max(merits) - merit(both[:, 0].sum(0))
    return LIKENESSES[np.argmax(merits)] if gain >= max(LEAST_GAIN, LUCK / len(counts)) else None
