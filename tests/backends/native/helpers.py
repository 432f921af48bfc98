"""Seeded models of odd sizes and tasks for them, to hold the engine to the plain search."""

import random
from copy import copy
from functools import cache

import numpy as np
import torch

from nmt.backends.native.engine import NativeSearch
from nmt.search.hypotheses import SearchTask, Term
from nmt.search.stepped import SteppedSearch
from nmt.search.steppers import NetworkStepper
from nmt.text.special import EOS
from nmt.text.subwords import Subwords, Vocabulary
from tests.model.helpers import new_network
from tests.search.helpers import CPU, assert_same_hypotheses, options_of, subwords_model


class Case:
    """A network, tasks and options, all drawn from the seed unless given."""

    def __init__(self, seed, **settings):
        self.rng = rng = random.Random(seed)
        heads = rng.choice([1, 2, 3])
        flags = ["encoder_norm", "decoder_norm", "bidirectional", "bridge", "coverage", "tie_embeddings"]
        drawn = {flag: rng.random() < 0.5 for flag in flags} | {
            "heads": heads,
            "width": 2 * heads * rng.randint(4, 36 // heads),
            "encoder_layers": rng.randint(1, 2),
            "decoder_layers": rng.randint(1, 3),
            "attention": ["additive", "dot"][seed % 2],
        }
        source = Subwords(subwords_model(), [f"<{n}>" for n in range(rng.randint(0, 20))])
        target = source if rng.random() < 0.5 else Subwords(subwords_model())
        self.vocabulary = Vocabulary(source, target)
        own_size = None if target is source else len(target)
        self.network = new_network(len(source), own_size, seed, **drawn | settings).eval()
        with torch.no_grad():  # so that translations differ, and end at different times
            self.network.decoder.norm.gain *= 3
            self.network.output_table[EOS] *= 2
        beam = rng.choice([1, 2, 3, 5, 7])
        self.options = options_of(
            beam=beam,
            n_best=rng.randint(1, beam),
            max_ratio=rng.choice([0, 0.5]),
            length_penalty=rng.choice([0, 0.6, 1]),
            coverage_penalty=rng.choice([0, 0.2]),
            no_repeat=rng.choice([0, 0, 1, 2, 3]),
        )
        self.tasks = [self.task() for _ in range(rng.randint(1, 13))]
        self.tasks_with_terms = [self.task(rng.randint(1, 3)) for _ in range(2)]

    def _ids(self, side, least, most):
        return self.rng.choices(range(EOS + 1, len(side)), k=self.rng.randint(least, most))

    def task(self, terms=0):
        source, target = self._ids(self.vocabulary.source, 3 * bool(terms), 19), self.vocabulary.target
        starts = self.rng.sample(range(len(source)), terms)
        terms = tuple(Term(tuple(self._ids(target, 1, 3)), start, start + 2) for start in starts)
        return SearchTask(source, self._ids(target, 0, 2) * (self.rng.random() < 0.3), terms)

    def weights(self):
        return {name: weight.numpy() for name, weight in self.network.weights().items()}

    def native(self, library, **how):
        return NativeSearch(library, self.weights(), self.network.config, self.vocabulary, **how)

    def other_member(self, seed):
        """For an ensemble: another network with this vocabulary."""
        other, (source, target) = copy(self), self.vocabulary
        settings = Case(seed).network.config.model_dump()
        other.network = new_network(
            len(source), None if target is source else len(target), seed, **settings
        ).eval()
        return other

    def plain(self, fast=False, shortlist=None, others=()):
        networks = [each.network for each in (self, *others)]
        steppers = [
            Shortlisted(each, shortlist) if shortlist else NetworkStepper(each, CPU) for each in networks
        ]
        return SteppedSearch(networks, steppers, None, self.vocabulary.target, fast)

    def results(self, engine):
        """The n-best lists without terms and with them, and the attention of each one's best."""
        found = engine.search(self.tasks, self.options)
        found += engine.search(self.tasks_with_terms, self.options.model_copy(update={"no_repeat": 0}))
        return found, engine.attention(self.tasks + self.tasks_with_terms, [best[0] for best in found])


class DrawnShortlist:
    """Lists of odd sizes that follow from a sentence's source. Some sentences have none."""

    def __init__(self, case):
        self.size = len(case.vocabulary.target)
        tasks = case.tasks + case.tasks_with_terms
        self.forced = {
            tuple(task.source): {*task.prefix, *(piece for term in task.terms for piece in term.pieces)}
            for task in tasks
        }
        self.common = {*range(EOS + 1), *case.rng.sample(range(self.size), case.rng.randint(20, 90))}

    def own(self, task):
        rng = random.Random(sum(task.source))
        drawn = {*rng.sample(range(self.size), rng.randint(0, 70)), *task.prefix}
        drawn |= self.forced.get(tuple(task.source), set())
        return sorted(drawn - self.common) if rng.random() < 0.7 else None


class Shortlisted(NetworkStepper):
    def __init__(self, network, shortlist):
        super().__init__(network, CPU)
        self.shortlist = shortlist

    def start(self, sources):
        super().start(sources)
        self.masks = torch.zeros(len(sources), self.shortlist.size)
        for mask, source in zip(self.masks, sources, strict=True):
            if (own := self.shortlist.own(SearchTask(source))) is not None:
                mask[:] = -torch.inf
                mask[[*self.shortlist.common, *own]] = 0

    def step(self, parents, previous, position):
        found, self.masks = super().step(parents, previous, position), self.masks[parents]
        return found._replace(log_probabilities=(found.log_probabilities + self.masks).log_softmax(1))


@cache
def plain_results(seed):
    case = Case(seed)
    return case.results(case.plain())


def assert_same_results(found, expected):
    assert_same_hypotheses(found[0], expected[0])
    for one, other in zip(found[1], expected[1], strict=True):
        np.testing.assert_allclose(one, other, atol=1e-4)
