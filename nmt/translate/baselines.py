"""What a model is measured against: what a user would get without it, and each of its halves alone."""

from collections.abc import Mapping, Sequence
from typing import Any

from rapidfuzz import fuzz, process

from nmt.data.encode import decoded_pairs
from nmt.data.prepare import stored_corpora
from nmt.spans.masking import masked, unmasked
from nmt.storage.model_folder import StoredModel
from nmt.storage.run_folder import RunFolder
from nmt.text.directions import prefix_of
from nmt.translate.translator import Translator

COPY, CLOSEST, PHRASES, NETWORK = (
    "copying the source",
    "closest training pair",
    "phrases alone",
    "network alone",
)
MOST_PIECES = 1_500_000  # of source, that are searched for the closest pair


def baselines(
    model: StoredModel, translator: Translator, lines: Sequence[str], options: Mapping[str, Any]
) -> dict[str, list[str]]:
    """Those that the folder allows: only a run folder has its training pairs."""
    tags = model.profile().tags
    sources = [line.partition(" ")[2] if line.partition(" ")[0] in tags else line for line in lines]
    outputs = {COPY: sources}
    corpora = stored_corpora(RunFolder(model.run).data, model.vocabulary) if model.run else []
    corpora = [each for each in corpora if prefix_of(model.card.directions, each.tag) == model.prefix]
    if known := dict(decoded_pairs(corpora, model.vocabulary, MOST_PIECES)):
        choices = list(known)
        asked = (
            masked([(line, line) for line in sources])
            if model.profile().stand_ins
            else [(line, "") for line in sources]
        )
        closest = (process.extractOne(source, choices, scorer=fuzz.ratio) for source, _ in asked)
        found = [known[match[0]] if match and match[1] else "" for match in closest]
        outputs[CLOSEST] = list(map(unmasked, found, sources))
    if model.ranking().decoder:
        outputs[PHRASES] = translator.translate(lines, **{**options, "only": "phrases"})
    outputs[NETWORK] = translator.translate(lines, **{**options, "only": "network"})
    return outputs
