import numpy as np

from nmt.alignment.hmm import align
from nmt.arrays.ragged import Ragged


def test_a_word_that_comes_twice_is_linked_by_its_neighbours_and_an_added_one_is_not():
    rng = np.random.default_rng(0)
    sources = [rng.integers(12, size=rng.integers(2, 14)).tolist() for _ in range(400)]
    targets = [[*(word + 12 for word in line), *[99] * (at % 2)] for at, line in enumerate(sources)]
    source, target = Ragged.of(sources), Ragged.of(targets)
    links = align([(source, target)])
    sure = links.posteriors > 0.5
    found = set(zip(links.source[sure].tolist(), links.target[sure].tolist(), strict=True))
    expected = set(enumerate(np.flatnonzero(target.tokens != 99).tolist()))
    assert len(found & expected) > 0.99 * len(found | expected)
