from functools import cache, partial

import numpy as np
import pytest

from nmt.backends.native import phrases as native
from nmt.phrases import decoder, tokens
from nmt.phrases.options import GivenPhrase, PhraseSource, SourceOptions
from nmt.phrases.table import STARTING_WEIGHTS
from tests.phrases.helpers import ADJECTIVES, NOUNS, VERBS, options_for, whole


@cache
def case(seed):
    """Word salad, which leaves the beam much to choose from. One term is wider than a jump may be."""
    rng = np.random.default_rng(seed)
    words = [*NOUNS, *ADJECTIVES, *VERBS, "the", "the", ".", "Unknown", "baskets"]
    sources = [PhraseSource(rng.choice(words, size).tolist()) for size in (1, 2, 5, 9)]
    sources.append(PhraseSource(rng.choice(words, 75).tolist(), [GivenPhrase(2, 72, ["a", "term"])]))
    options, weights = (
        SourceOptions(whole(), sources),
        STARTING_WEIGHTS * rng.uniform(0.3, 1.5, len(STARTING_WEIGHTS)),
    )
    return options, weights, options.best_paths(decoder.decode, weights, 8)


@pytest.mark.parametrize("seed", range(3))
def test_the_native_decoder_finds_the_plain_ones_paths(library, seed, monkeypatch):
    monkeypatch.setattr(native, "SENTENCES", 2)
    options, weights, expected = case(seed)
    found = options.best_paths(partial(native.decode, library), weights, 8)
    assert found.sentences.tolist() == expected.sentences.tolist()
    assert options.written(found) == options.written(expected)


@pytest.mark.parametrize("seed", range(3))
def test_paths_differ_cover_each_word_once_and_fall_in_their_features_score(seed):
    options, weights, paths = case(seed)
    scores, lines = options.features(paths) @ weights, options.written(paths)
    for sentence, source in enumerate(options.sources):
        own = np.flatnonzero(paths.sentences == sentence)
        assert len({tuple(lines[at]) for at in own}) == len(own) > 0
        assert (np.diff(scores[own]) < 0.01).all()
        for steps in map(paths.options.row, own):
            assert (options._ends[steps] - options._starts[steps]).sum() == len(source.words)
    assert all("a term" in " ".join(lines[at]).lower() for at in np.flatnonzero(paths.sentences == 4))


def test_nothing_moves_over_a_punctuation_mark():
    options = options_for(["green , river green"])
    paths = options.best_paths(decoder.decode, STARTING_WEIGHTS, 50)
    orders = {tuple(options._starts[paths.options.row(at)].tolist()) for at in range(len(paths.sentences))}
    assert (0, 1, 3, 2) in orders and {order[:2] for order in orders} == {(0, 1)}


def test_a_sentences_paths_do_not_depend_on_its_batch():
    lines = ["The green river", "sees the tired teacher ."]
    found = [
        [
            tokens.join(line)
            for line in options.written(options.best_paths(decoder.decode, STARTING_WEIGHTS, 5))
        ]
        for options in map(options_for, (lines, lines[:1], lines[1:]))
    ]
    assert found[0] == found[1] + found[2]
