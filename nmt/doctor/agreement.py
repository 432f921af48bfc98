"""Runs each fast path of this machine on a small random model, beside the plain model on the CPU."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from logging.handlers import BufferingHandler
from typing import NamedTuple

import torch

from nmt.backends.choose import choose_precision
from nmt.backends.choose_search import choose_search
from nmt.backends.native.library import load_library
from nmt.config.schema import Config, ModelConfig, SpeedConfig
from nmt.corpus.synthetic import distinct_pairs
from nmt.data.batches import Batch, Position, pad
from nmt.data.shapes import Shape
from nmt.data.vocabulary import learn_subwords, vocabulary_of
from nmt.search.forcing import score_pairs
from nmt.search.hypotheses import SearchTask
from nmt.search.options import SearchOptions
from nmt.storage.card import ModelCard
from nmt.storage.model_folder import TrainedModel, new_network
from nmt.system.devices import current
from nmt.system.terminal import logging_at
from nmt.text.subwords import Vocabulary
from nmt.training.update import Updater

CPU, PLAIN = torch.device("cpu"), SpeedConfig(precision="fp32", fused=False)
SHAPE = ModelConfig(width=128, dropout=0, word_dropout=0)
EXACT, ROUNDED = 2e-3, 0.1  # the relative errors allowed in fp32, and in bf16 and int8
SENTENCES, UPDATES, RATE = 12, 3, 1e-3


class Agreement(NamedTuple):
    path: str  # as the log names it, with the reasons for it
    agrees: bool
    finding: str


def check_fast_paths(name: str) -> Iterator[Agreement]:
    """First what `nmt train` and `nmt translate` take on that device, then the CPU's others."""
    for device in dict.fromkeys([torch.device(name), CPU]):
        has_bf16 = choose_precision(device, SpeedConfig())[0] != torch.float32
        rounding = ROUNDED if has_bf16 else EXACT
        yield _check(partial(_training_error, device, SpeedConfig()), rounding)
        if has_bf16:
            yield _check(partial(_training_error, device, SpeedConfig(precision="fp32")), EXACT)
        yield _check(partial(_search_error, device), EXACT if device == CPU else rounding)
    if load_library():
        yield _check(partial(_training_error, CPU, SpeedConfig(precision="fp32", whole_pass=False)), EXACT)
        yield _check(partial(_search_error, CPU, fast=True), ROUNDED)
        yield _check(partial(_search_error, CPU, stepped=True), EXACT)


def _check(measure: Callable[[], float], allowed: float) -> Agreement:
    with _choices() as records:
        try:
            error = measure()
            agrees, finding = error <= allowed, f"relative error {error:.1g}, of {allowed:g} allowed"
        except Exception as failure:  # which is what a report is for
            agrees, finding = False, f"{type(failure).__name__}: {failure}"
    return Agreement(records[-1].getMessage() if records else "A fast path", agrees, finding)


@contextmanager
def _choices() -> Iterator[list[logging.LogRecord]]:
    logger, handler = logging.getLogger("nmt.backends"), BufferingHandler(100)
    logger.propagate = False
    try:
        with logging_at(logging.DEBUG, handler, name=logger.name):
            yield handler.buffer
    finally:
        logger.propagate = True


@cache
def _vocabulary() -> Vocabulary:
    return vocabulary_of([learn_subwords([line for pair in distinct_pairs(200) for line in pair], 400)], ())


def _sentences(side: int) -> list[list[int]]:
    return _vocabulary().source.encode([pair[side] for pair in distinct_pairs(SENTENCES)])


def _new_model() -> TrainedModel:
    torch.manual_seed(1)
    card = ModelCard(model=SHAPE, langs=("en", "de"), longest=64)
    network = new_network(card, _vocabulary())
    with torch.no_grad():  # so that pieces differ in probability, and a wrong one shows
        network.decoder.norm.gain.mul_(3)
    return TrainedModel(network, _vocabulary(), card)


def _training_error(device: torch.device, speed: SpeedConfig) -> float:
    expected, found = _plain_training(), _train(device, speed)
    errors = [_relative_error(*pair) for pair in zip(found, expected, strict=True)]
    return torch.tensor(errors).max().item()  # Python's `max` would pass over a NaN


@cache
def _plain_training() -> tuple[torch.Tensor, ...]:
    return _train(CPU, PLAIN)


def _train(device: torch.device, speed: SpeedConfig) -> tuple[torch.Tensor, ...]:
    """The losses of some updates on one batch, how they fall, and every gradient's mean square."""
    source, target = pad(_sentences(0)), pad(_sentences(1))
    with current(device):
        shapes = [Shape(len(source), *target.shape)]
        updater, sums = Updater(_new_model().network, Config(speed=speed), device, shapes), [0.0]
        for _ in range(UPDATES):
            updater.update([Batch(source, target, target.size, Position())], RATE)
            sums.append(updater.totals().loss)
        squares = [value.flatten() for name, value in updater.state().items() if name.startswith("square/")]
    losses = torch.tensor(sums).diff()
    return losses, losses.diff(), torch.cat(squares)


def _search_error(device: torch.device, fast: bool = False, stepped: bool = False) -> float:
    """The plain model scores what was found, since a near tie may fall either way."""
    searcher = choose_search("Translating", [_new_model()], str(device), SpeedConfig(), fast)
    sources, search = _sentences(0), searcher.stepped.search if stepped else searcher.answer
    found = [best for best, *_ in search(list(map(SearchTask, sources)), SearchOptions(max_ratio=0))]
    pairs = [(source, best.tokens) for source, best in zip(sources, found, strict=True)]
    with torch.no_grad():
        scores = score_pairs([_new_model().network.eval()], pairs, 1)
    claimed = torch.tensor([float(sum(best.log_probabilities)) for best in found])
    return _relative_error(claimed, torch.tensor([score.log_probability for score in scores]))


def _relative_error(found: torch.Tensor, expected: torch.Tensor) -> float:
    return ((found - expected).double().norm() / expected.double().norm()).item()
