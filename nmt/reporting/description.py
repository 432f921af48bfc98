"""A model in a few lines of text."""

from collections import Counter

from nmt.reporting.markup import render
from nmt.storage.model_folder import TrainedModel

# The first prefix that a weight's name starts with gives its part.
PARTS = {
    "source_embedding": "embeddings",
    "target_embedding": "embeddings",
    "decoder.attention": "attention",
    "untied_weight": "output layer",
}


def describe(model: TrainedModel) -> str:
    parts: Counter[str] = Counter()
    for name, weight in model.network.weights().items():  # a tied matrix counts once
        part = next((part for prefix, part in PARTS.items() if name.startswith(prefix)), name.split(".")[0])
        parts[part] += weight.numel()
    return render("description.txt", card=model.card, vocabulary=model.vocabulary, parts=parts)
