"""Stub models with known probabilities, and small real ones."""

import itertools
import math
import random
from functools import cache

import numpy as np
import torch

from nmt.config.schema import ModelConfig, SearchConfig
from nmt.data.batches import pad
from nmt.data.vocabulary import learn_subwords
from nmt.model.loss import Objective
from nmt.model.network import Network
from nmt.search.beam import Likeliest, search
from nmt.search.hypotheses import Prediction, SearchTask
from nmt.storage.card import ModelCard
from nmt.storage.model_folder import TrainedModel
from nmt.text.repetition import TargetHabits
from nmt.text.special import EOS
from nmt.text.subwords import Subwords, Vocabulary
from nmt.translate.options import resolve_options
from nmt.translate.translator import Translator

CPU = torch.device("cpu")
NO_LIMITS = TargetHabits(twice=10_000, thrice=10_000, stutters=True)
A, B, C = 4, 5, 6  # a stub's ordinary pieces


class Stub:
    """A stepper whose `chances(pieces so far)` are a dictionary by piece."""

    def __init__(self, chances, attends=lambda history: 0, size=7):
        self.chances, self.attends, self.size = chances, attends, size
        self.rows = []  # at each step

    def start(self, sources):
        self.histories = [()] * len(sources)
        self.width = max(map(len, sources)) + 1

    def step(self, parents, previous, position):
        self.rows.append(len(parents))
        self.histories = [
            (*self.histories[parent], int(piece)) if position else ()
            for parent, piece in zip(parents, previous, strict=True)
        ]
        chances, attention = torch.zeros(len(parents), self.size), torch.zeros(len(parents), self.width)
        for row, history in enumerate(self.histories):
            for piece, chance in self.chances(history).items():
                chances[row, piece] = chance
            attention[row, self.attends(history)] = 1
        return Prediction(chances.log(), attention)


def tree(branches):
    """Chances for the histories that are listed. Any other one ends."""
    return lambda history: branches.get(history, {EOS: 1.0})


def random_chances(seed, pieces=(EOS, A, B)):
    @cache
    def chances(history):
        drawn = np.random.default_rng([seed, *history]).dirichlet([0.5] * len(pieces)) + 1e-4
        return dict(zip(pieces, drawn / drawn.sum(), strict=True))

    return chances


def exhaustive(chances, pieces, longest, length_penalty):
    """Every translation as (score, tokens), best first."""
    scored = []
    for length in range(1, longest + 1):
        for tokens in itertools.product(pieces, repeat=length):
            total = sum(math.log(chances(tokens[:at])[piece]) for at, piece in enumerate((*tokens, EOS)))
            scored.append((total / (length + 1) ** length_penalty, list(tokens)))
    return sorted(scored, reverse=True)


def options_of(**options):
    return resolve_options(SearchConfig(), options)


def beam_search(stepper, tasks=None, **options):
    tasks = tasks or [SearchTask([A, A])]
    resolved = options_of(**options)
    return search(stepper, tasks, resolved, Likeliest(len(tasks), resolved.beam))


# A synthetic language pair: word for word, in the same order.
WORDS = {"hund": "dog", "katze": "cat", "rot": "red", "blau": "blue", "sieht": "sees", "baum": "tree"}
LONGEST = 8


def word_pairs(count, seed=0):
    rng = random.Random(seed)
    rows = [rng.sample(list(WORDS), rng.randint(1, 5)) for _ in range(count)]
    return [(" ".join(row), " ".join(WORDS[word] for word in row)) for row in rows]


@cache
def subwords_model():
    return learn_subwords([line for pair in word_pairs(200) for line in pair], 400)


ARCHITECTURES = [
    {},
    {"decoder_cell": "gru", "bridge": True, "coverage": True, "heads": 1},
    {"decoder_cell": "rnn", "attention": "dot", "decoder_layers": 3, "tie_embeddings": False, "heads": 1},
    {"decoder_norm": False, "bridge": True, "attention": "dot", "coverage": True, "decoder_layers": 1},
    {"decoder_cell": "gru", "decoder_norm": False, "decoder_layers": 1, "heads": 1},
    {"decoder_cell": "rnn", "decoder_norm": False, "decoder_layers": 1, "heads": 1, "bridge": True},
]


def random_network(pieces, seed=0, **settings):
    """Untrained, with every weight away from its start, so that none can be ignored unnoticed."""
    torch.manual_seed(seed)
    network = Network(ModelConfig(**{"width": 12, "encoder_layers": 1} | settings), pieces).eval()
    with torch.no_grad():
        for weight in network.parameters():
            weight += network.config.width**-0.5 * torch.randn_like(weight)
    return network


def random_tasks(count, longest, pieces):
    rng = random.Random(count)
    return [SearchTask(rng.choices(range(EOS + 1, pieces), k=rng.randint(1, longest))) for _ in range(count)]


def assert_same_hypotheses(found, expected):
    assert [[h.tokens for h in best] for best in found] == [[h.tokens for h in best] for best in expected]
    for one, other in zip(itertools.chain(*found), itertools.chain(*expected), strict=True):
        np.testing.assert_allclose(one.log_probabilities, other.log_probabilities, atol=1e-3)
        np.testing.assert_allclose(one.score, other.score, atol=1e-3)


def random_model(seed=0, tags=(), longest=LONGEST, **settings):
    subwords = Subwords(subwords_model(), tags)
    network = random_network(len(subwords), seed, **settings)
    card = ModelCard(model=network.config, langs=("de", "en"), longest=longest, tags=tags)
    return TrainedModel(network, Vocabulary(subwords, subwords), card)


LEARNER = {"width": 32, "decoder_layers": 1, "heads": 1, "dropout": 0.0, "word_dropout": 0.0}


@cache
def _learned_weights():
    model = random_model(**LEARNER)
    torch.manual_seed(0)
    network, subwords = Network(model.card.model, len(model.vocabulary.source)), model.vocabulary.source
    optimizer, steps = torch.optim.Adam(network.parameters(), betas=(0.9, 0.98), foreach=True), 160
    for step in range(steps):
        optimizer.param_groups[0]["lr"] = 0.03 * min((step + 1) / 10, 1 - step / steps)
        sides = zip(*word_pairs(48, seed=step), strict=True)
        optimizer.zero_grad()
        network.backpropagate(
            *(torch.from_numpy(pad(subwords.encode(side))) for side in sides), Objective(0.1)
        )
        optimizer.step()
    return network.weights()


def learned_model():
    """Has learned `WORDS`."""
    model = random_model(**LEARNER)
    model.network.load_weights(_learned_weights())
    return model


def translator_of(*models, **options):
    return Translator(models, CPU, **options)
