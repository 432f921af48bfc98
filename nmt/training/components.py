"""Builds what a trainer works with: the batches, the network's updater, and its validator."""

import copy
import dataclasses
import logging
import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import chain
from typing import NamedTuple

import torch

from nmt.config.schema import Config
from nmt.data.batches import Batch, BatchStream, Position
from nmt.data.prepare import PreparedData
from nmt.scoring import SCORE_NAMES
from nmt.scoring.metrics import Scorer
from nmt.search.hypotheses import SPARE_PIECES
from nmt.storage.card import MOST_RATIO, USUAL_RATIO, ModelCard
from nmt.storage.model_folder import TrainedModel, new_network, notes_of
from nmt.storage.run_folder import RunFolder
from nmt.training.run_setup import Setup
from nmt.training.schedule import Schedule
from nmt.training.update import Updater
from nmt.training.validation import Validator
from nmt.training.workers import Workers

log = logging.getLogger(__name__)


class Components(NamedTuple):
    card: ModelCard
    notes: dict[str, bytes]
    parameters: int
    batches: Iterator[Batch]  # the first is ready
    updater: Updater
    validator: Validator | None  # only the first worker has one
    parent_score: float | None  # on its own validation set, when fine-tuning begins


def build_components(
    setup: Setup,
    data: PreparedData,
    scorer: Scorer,
    folder: RunFolder,
    workers: Workers,
    device: torch.device,
    resources: ExitStack,
) -> Components:
    """A thread makes the first batches while the weights are drawn, kernels compiled and graphs captured."""
    config, on_gpu = setup.config, device.type == "cuda"
    with ThreadPoolExecutor(1, "nmt-batches") as beside:
        coming = beside.submit(BatchStream, data.train, data.vocabulary, config, on_gpu, data.word_table)
        card, notes = _card(setup, data), _notes(setup, data)
        torch.manual_seed(config.seed)
        network = new_network(card, data.vocabulary)
        if setup.parent:
            network.load_weights(setup.parent.weights(config))
        parameters = sum(weight.numel() for weight in network.parameters())
        twin = TrainedModel(copy.deepcopy(network), data.vocabulary, card, notes) if workers.leads else None

        stream = coming.result()
        batches = resources.enter_context(closing(stream.batches(Position(*setup.state.position))))
        first = beside.submit(next, batches)
        updates = max(1, round(stream.batches_per_epoch / (config.training.accumulation * workers.count)))
        among = f" on {workers.count} workers" if workers.count > 1 else ""
        log.info(
            f"Run {folder.path}: {parameters:,} parameters, for {Schedule(config).describe()}"
            f"{among}; an epoch is about {updates:,} updates"
        )
        parent_score = _parent_score(setup, data, scorer, device) if workers.leads else None
        validator = Validator(twin, config, device, scorer) if twin else None
        updater = Updater(network, config, device, stream.shapes)
        if setup.checkpoint:
            updater.load_state(setup.checkpoint.tensors())
        ready = chain([first.result()], batches)
        return Components(card, notes, parameters, ready, updater, validator, parent_score)


def _parent_score(setup: Setup, data: PreparedData, scorer: Scorer, device: torch.device) -> float | None:
    """Its card has one too, but that may have been scored in another way than this run's will be."""
    if not setup.parent or not data.old_valid:
        return None
    model = dataclasses.replace(setup.parent.model, network=copy.deepcopy(setup.parent.model.network))
    score = Validator(model, setup.config, device, scorer).score(data.old_valid)
    name = SCORE_NAMES[setup.config.validation.score_name]
    log.info(f"Before fine-tuning: old validation {name} {score:.2f}")
    return score


def _card(setup: Setup, data: PreparedData) -> ModelCard:
    config = setup.config
    earlier = setup.checkpoint.header.card if setup.checkpoint else setup.parent and setup.parent.model.card
    return ModelCard(
        model=config.model,
        search=config.search,
        langs=setup.langs,
        tags=data.vocabulary.source.tags,
        shared_vocabulary=data.vocabulary.shared,
        longest=max(data.longest, earlier.longest if earlier else 1),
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
    profile = data.profile.building_on(setup.parent.model.profile()) if setup.parent else data.profile
    profile = profile.model_copy(update={"knows_phrases": setup.config.training.phrase_share > 0})
    return notes_of(profile, data.word_table)
