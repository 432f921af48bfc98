import math
from collections import Counter

import numpy as np
import pytest
import torch

from nmt.errors import RunError
from nmt.search import hypotheses
from nmt.search.beam import Likeliest, search, top_pieces
from nmt.search.constraints import TermPlacer
from nmt.search.hypotheses import SearchTask, Term
from nmt.search.sampling import Sampler
from nmt.search.steppers import EnsembleStepper
from nmt.text.special import BOS, EOS, PAD, UNK
from tests.search.helpers import A, B, C, Stub, beam_search, exhaustive, options_of, random_chances, tree

# [A] is the likeliest in total, and [B, B, B, B] for its length.
LONGER_WINS = tree(
    {(): {A: 0.6, B: 0.4}, (A,): {EOS: 0.9, A: 0.1}} | {(B,) * length: {B: 1.0} for length in (1, 2, 3)}
)


def tokens_of(found):
    return [hypothesis.tokens for hypothesis in found]


@pytest.mark.parametrize("length_penalty", [0.0, 0.6, 1.0, 2.0])
@pytest.mark.parametrize("seed", range(4))
def test_a_wide_beam_equals_exhaustive_search(monkeypatch, seed, length_penalty):
    monkeypatch.setattr(hypotheses, "SPARE_PIECES", 6)
    expected = exhaustive(random_chances(seed), (A, B), 6, length_penalty)
    for n_best in (1, 5):
        options = {"beam": 256, "n_best": n_best, "length_penalty": length_penalty, "max_ratio": 0}
        (found,) = beam_search(Stub(random_chances(seed)), **options)
        assert tokens_of(found) == [tokens for _, tokens in expected[:n_best]]
        assert [h.score for h in found] == pytest.approx([score for score, _ in expected[:n_best]], abs=1e-5)


def test_a_longer_hypothesis_wins_after_length_normalisation():
    assert tokens_of(beam_search(Stub(LONGER_WINS), length_penalty=0)[0]) == [[A]]
    ((best,),) = beam_search(Stub(LONGER_WINS))
    assert best.tokens == [B] * 4
    assert best.score == pytest.approx(math.log(0.4) / 5)
    assert best.log_probabilities == pytest.approx([math.log(0.4), 0, 0, 0, 0])


@pytest.mark.parametrize("seed", range(10))
def test_the_best_is_the_same_for_any_n_best(seed):
    chances = random_chances(seed, (EOS, A, B, C))
    assert beam_search(Stub(chances))[0][0] == beam_search(Stub(chances), n_best=5)[0][0]


def test_the_search_stops_once_nothing_can_win():
    stub = Stub(lambda history: {(): {A: 0.999, B: 0.001}, (A,): {EOS: 1.0}}.get(history, {B: 1.0}))
    assert tokens_of(beam_search(stub)[0]) == [[A]]
    assert stub.rows == [1, 2]


def test_a_beam_of_one_is_greedy():
    assert tokens_of(beam_search(Stub(LONGER_WINS), beam=1)[0]) == [[A]]


def test_a_model_that_never_ends_gives_distinct_hypotheses_at_each_sentences_own_cap():
    tasks = [SearchTask([A]), SearchTask([A] * 4)]
    lists = beam_search(Stub(lambda _: {A: 0.7, B: 0.3}), tasks, n_best=5)
    for found, cap in zip(lists, (12, 18), strict=True):
        assert [len(tokens) for tokens in tokens_of(found)] == [cap] * 5
        assert len({tuple(tokens) for tokens in tokens_of(found)}) == 5
        assert all(math.isfinite(hypothesis.score) for hypothesis in found)


def test_a_model_that_ends_at_once_still_gives_a_piece_and_no_special_one():
    stub = Stub(lambda _: {EOS: 0.6, PAD: 0.1, UNK: 0.1, BOS: 0.19, C: 0.01})
    assert tokens_of(beam_search(stub)[0]) == [[C]]


def test_a_diverged_model_is_an_error():
    with pytest.raises(RunError, match="not numbers"):
        beam_search(Stub(lambda _: dict.fromkeys(range(7), math.nan)))


def test_a_margin_drops_the_hypotheses_far_behind():
    stub = Stub(tree({(): {A: 0.7, B: 0.29, C: 0.01}}))
    found = search(stub, [SearchTask([A])], options_of(n_best=3), Likeliest(1, 5, margin=2.0))
    assert tokens_of(found[0]) == [[A], [B]]


@pytest.mark.parametrize("size", [300, 2048, 2051])
def test_screening_finds_the_same_pieces_as_topk(size):
    values = torch.randn(9, size, generator=torch.Generator().manual_seed(size))
    values[0, -3:] += 10
    values[1, 64:69] += 10
    found_values, found_pieces = top_pieces(values, 5)
    assert np.array_equal(found_values, values.topk(5).values)
    assert np.array_equal(found_pieces, values.topk(5).indices)


@pytest.mark.parametrize("size", [1, 2, 3])
def test_no_run_of_pieces_repeats_when_blocked(size):
    def repeats(**options):
        ((best,),) = beam_search(Stub(lambda _: {A: 0.9, B: 0.09, C: 0.009, EOS: 1e-9}), **options)
        return max(Counter(zip(*(best.tokens[start:] for start in range(size)), strict=False)).values())

    assert repeats() > 1
    assert repeats(no_repeat=size) == 1
    assert repeats(no_repeat=size + 1) > 1


def test_a_prefix_is_forced_and_keeps_its_own_probability():
    free, forced = beam_search(Stub(LONGER_WINS), [SearchTask([A]), SearchTask([A], prefix=[A, A])])
    assert tokens_of(free) == [[B] * 4]
    assert tokens_of(forced) == [[A, A]]
    assert forced[0].log_probabilities == pytest.approx([math.log(0.6), math.log(0.1), 0])


def test_the_coverage_penalty_prefers_what_attends_to_the_whole_source():
    chances = tree({(): {A: 0.6, B: 0.4}})
    stub = Stub(chances, attends=lambda history: int(history == (B,)))
    assert tokens_of(beam_search(stub, [SearchTask([A])])[0]) == [[A]]
    (found,) = beam_search(stub, [SearchTask([A])], coverage_penalty=0.1, n_best=2)
    assert tokens_of(found) == [[B], [A]]
    assert [h.score for h in found] == pytest.approx(
        [math.log(0.4) / 2, math.log(0.6) / 2 + 0.1 * math.log(1e-9)]
    )


def test_an_ensemble_averages_probabilities():
    members = [Stub(tree({(): {A: 0.6, C: 0.4}})), Stub(tree({(): {B: 0.6, C: 0.4}}))]
    ((best,),) = beam_search(EnsembleStepper(members))
    assert best.tokens == [C]
    assert best.log_probabilities[0] == pytest.approx(math.log(0.4))


def draw(chances, tasks, **options):
    resolved = options_of(sample=True, **options)
    return search(Stub(chances), tasks, resolved, Sampler(tasks, resolved))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [0.6, 0.3, 0.1]),
        ({"temperature": 0.5}, [36 / 46, 9 / 46, 1 / 46]),
        ({"top_k": 2}, [2 / 3, 1 / 3, 0]),
        ({"top_p": 0.7}, [2 / 3, 1 / 3, 0]),
        ({"top_p": 0.5}, [1, 0, 0]),
    ],
)
def test_samples_follow_the_shaped_distribution(options, expected):
    tasks = [SearchTask([A], seed=(line,)) for line in range(12)]
    lists = draw(tree({(): {A: 0.6, B: 0.3, C: 0.1}}), tasks, n_best=200, **options)
    counts = Counter(hypothesis.tokens[0] for found in lists for hypothesis in found)
    assert [counts[piece] / 2400 for piece in (A, B, C)] == pytest.approx(expected, abs=0.03)
    assert [counts[piece] > 0 for piece in (A, B, C)] == [share > 0 for share in expected]
    assert lists[0][0].log_probabilities[0] == pytest.approx(math.log(0.6))


def test_a_sample_depends_on_its_seeds_and_not_on_its_batch():
    def chances(_):
        return {A: 0.45, B: 0.45, EOS: 0.1}

    tasks = [SearchTask([A] * line, seed=(line,)) for line in range(1, 9)]
    together = draw(chances, tasks, n_best=3)
    assert together == [draw(chances, [task], n_best=3)[0] for task in tasks]
    assert together != draw(chances, tasks, n_best=3, seed=2)


def place(chances, terms, inside_word=(), attends=lambda history: 0, **options):
    """Each term stands for the second source piece."""
    tasks = [SearchTask([A, A], terms=tuple(Term(pieces, 1, 2) for pieces in terms))]
    resolved, inside = options_of(**options), torch.tensor([piece in inside_word for piece in range(7)])
    (found,) = search(Stub(chances, attends), tasks, resolved, TermPlacer(tasks, resolved, inside))
    return tokens_of(found)


def wants_four_of_a(history):
    """Least minds a B in third place, and likes a C after it."""
    likely = {C: 0.9} if history[-1:] == (B,) else {A: 0.9} if len(history) < 4 else {EOS: 0.9}
    return {A: 0.02, B: 0.05 if len(history) == 2 else 0.001, C: 0.0001, EOS: 0.0001} | likely


@pytest.mark.parametrize("beam", [2, 5])
def test_a_term_goes_where_the_model_minds_it_least(beam):
    assert place(wants_four_of_a, ((B, C),), beam=beam) == [[A, A, B, C]]


@pytest.mark.parametrize(("attending", "expected"), [((1,), [A, C, C, A, A]), ((0, 1, 2), [C, C, A])])
def test_a_disliked_term_replaces_the_words_that_attend_to_its_source(attending, expected):
    found = place(wants_four_of_a, ((C, C),), attends=lambda history: int(len(history) in attending))
    assert found == [expected]


def test_no_piece_runs_on_from_a_term():
    assert place(wants_four_of_a, ((B,),)) == [[A, A, B, C]]
    assert place(wants_four_of_a, ((B,),), inside_word=[C]) == [[A, A, B, A]]


@pytest.mark.parametrize("seed", range(8))
def test_every_hypothesis_holds_every_term_as_often_as_asked(seed):
    found = place(random_chances(seed, (EOS, A, B, C)), ((C, B, C), (A, A), (A, A)), beam=3, n_best=3)
    assert len(set(map(tuple, found))) == len(found) > 0
    for tokens in found:
        text = "".join(map(str, tokens))
        assert f"{C}{B}{C}" in text
        assert text.count(f"{A}{A}") >= 2
