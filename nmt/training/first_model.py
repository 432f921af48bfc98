"""The model that a run starts from: its weights, its card and its notes."""

import math

import torch

from nmt.config.schema import Config
from nmt.data.prepare import PreparedData
from nmt.search.hypotheses import SPARE_PIECES
from nmt.storage.card import MOST_RATIO, USUAL_RATIO, ModelCard
from nmt.storage.model_folder import TrainedModel, new_network, notes_of
from nmt.text.directions import by_prefix
from nmt.training.run_setup import Setup


def first_model(setup: Setup, data: PreparedData) -> TrainedModel:
    """With the seed's weights, or the parent's."""
    card = _card(setup, data)
    torch.manual_seed(setup.config.seed)
    network = new_network(card, data.vocabulary)
    if setup.parent:
        network.load_weights(setup.parent.weights(setup.config))
    return TrainedModel(network, data.vocabulary, card, _notes(setup, data))


def _card(setup: Setup, data: PreparedData) -> ModelCard:
    config, earlier = setup.config, setup.earlier_card
    longest = {
        prefix: max(data.longest.get(prefix, 1), earlier.longest_for(each.tag) if earlier else 1)
        for prefix, each in by_prefix(data.directions, setup.langs).items()
    }
    return ModelCard(
        model=config.model,
        search=config.search,
        langs=setup.langs,
        directions=data.directions,
        tags=data.vocabulary.source.tags,
        shared_vocabulary=data.vocabulary.shared,
        longest=longest.pop(""),
        longest_by_prefix=longest,
        max_ratio=max(_max_ratio(config, data), earlier.max_ratio if earlier else 0),
        metric=config.validation.score_name,
        tokenize=config.validation.tokenize,
        lowercase=config.validation.lowercase,
    )


def _max_ratio(config: Config, data: PreparedData) -> float:
    """Where the sides' units differ in size, the search needs room for every target that was trained on."""
    if config.vocab.source_units == config.vocab.target_units == "subwords":
        return USUAL_RATIO
    ratios = [
        (corpus.target.lengths.astype(float) - SPARE_PIECES // 2) / corpus.source.lengths
        for corpus in data.train
    ]
    return min(max(USUAL_RATIO, *(float(math.ceil(each.max())) for each in ratios)), MOST_RATIO)


def _notes(setup: Setup, data: PreparedData) -> dict[str, bytes]:
    """A resumed run no longer has the model that it was fine-tuned from, so checkpoints hold the notes."""
    if setup.checkpoint and (stored := setup.checkpoint.notes()):
        return stored
    notes: dict[str, bytes] = {}
    for prefix, direction in by_prefix(data.directions, setup.langs).items():
        profile, table = data.notes[prefix]
        parent = setup.parent and setup.parent.model.towards(direction.tag)
        if parent and (not prefix or parent.tag == direction.tag):
            profile = profile.building_on(parent.profile())
        profile = profile.model_copy(update={"knows_phrases": setup.config.training.phrase_share > 0})
        notes |= notes_of(profile, table, prefix)
    return notes
