from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from queue import Queue

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmt.arrays.store import Sentences, TokenCorpus
from nmt.config.schema import Config
from nmt.data import batches
from nmt.data.batches import BatchStream, Position, pad
from nmt.data.shapes import Shape, choose_shapes, fill_shapes
from nmt.text.special import EOS, PAD


def corpus(pairs, first=10, weight=1.0):
    """Pair n has n throughout its source and n + 1000 throughout its target."""
    rng, numbers = np.random.default_rng(first), range(first, first + pairs)
    sides = ([[n + shift] * int(rng.integers(1, 20)) for n in numbers] for shift in (0, 1000))
    return TokenCorpus(*map(Sentences.from_rows, sides), weight)


def stream(corpora, fixed=True, budget=128, seed=1, dropout=0.0, **training):
    config = Config(seed=seed, vocab={"dropout": dropout}, training={"batch_tokens": budget} | training)
    return BatchStream(corpora, (None, None), config, fixed)


def epoch_of(batch_stream, start=None):
    for batch in batch_stream.batches(start or Position()):
        yield batch
        if batch.position.epochs % 1 == 0:
            return


def pairs_in(some_batches):
    columns = (pair for batch in some_batches for pair in zip(batch.source.T, batch.target.T, strict=True))
    return Counter((tuple(s[s != PAD].tolist()), tuple(t[t != PAD].tolist())) for s, t in columns if s.any())


def pairs_of(data):
    return Counter(
        ((*data.source[i].tolist(), EOS), (*data.target[i].tolist(), EOS)) for i in range(len(data.source))
    )


@pytest.fixture(autouse=True)
def small_windows(monkeypatch):
    monkeypatch.setattr(batches, "WINDOW_TOKENS", 2500)


@pytest.mark.parametrize("fixed", [True, False])
def test_an_epoch_holds_every_pair_once_within_the_budget(fixed):
    data = corpus(300)
    batch_stream = stream([data], fixed)
    epoch = list(epoch_of(batch_stream))
    assert pairs_in(epoch) == pairs_of(data)
    assert sum(batch.tokens for batch in epoch) == len(data.target.tokens) + 300
    for batch in epoch:
        assert max(batch.source.size, batch.target.size) <= 128
        if fixed:
            assert Shape(len(batch.source), *batch.target.shape) in batch_stream.shapes
        else:
            assert batch.source[-1].any() and batch.target[-1].any() and batch.source[0].all()


def test_weights_say_how_often_each_pair_is_seen():
    seen = pairs_in(epoch_of(stream([corpus(20, 10, weight=2.5), corpus(200, 100, weight=0.25)])))
    assert sorted(count for (source, _), count in seen.items() if source[0] < 100) == [2] * 10 + [3] * 10
    assert [count for (source, _), count in seen.items() if source[0] >= 100] == [1] * 50


def test_a_stream_resumes_from_any_position():
    unbroken = list(islice(stream([corpus(200)]).batches(Position()), 90))
    for index, batch in enumerate(unbroken[:-1]):
        resumed, expected = next(stream([corpus(200)]).batches(batch.position)), unbroken[index + 1]
        assert resumed.position == expected.position and np.array_equal(resumed.source, expected.source)
    assert unbroken[-1].position.epochs > 2


def test_a_position_keeps_its_meaning_under_another_batch_size():
    position = list(islice(stream([corpus(300)]).batches(Position()), 30))[-1].position
    resumed = next(stream([corpus(300)], budget=40).batches(position)).position
    assert resumed.epochs == pytest.approx(position.epochs, abs=0.02) and resumed.batches == 31


def test_seeds_and_epochs_differ_in_order():
    starts = [(1, Position()), (2, Position()), (1, Position(epoch=1))]
    assert len({next(stream([corpus(300)], seed=s).batches(p)).source.tobytes() for s, p in starts}) == 3


def test_two_way_epochs_reverse_half_of_the_pairs_and_then_stop():
    data = corpus(300)
    batch_stream = stream([data], two_way_epochs=1)
    first = pairs_in(epoch_of(batch_stream))
    assert 120 < sum(source[0] > 1000 for source, _ in first) < 180
    assert Counter(tuple(sorted(pair)) for pair in first) == pairs_of(data)
    assert pairs_in(epoch_of(batch_stream, Position(epoch=1))) == pairs_of(data)


def test_undone_merges_repeat_with_the_seed_and_never_lose_a_pair(monkeypatch):
    table = np.full((2000, 2), -1)
    table[10:] = 4, 5
    monkeypatch.setattr(batches, "merge_table", lambda subwords: table)
    first, again = (pairs_in(epoch_of(stream([corpus(200)], dropout=0.2))) for _ in range(2))
    assert first == again and first.total() == 200
    assert all(side[-1] == EOS for pair in first for side in pair)
    assert sum(4 in source for source, _ in first) > 50


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    st.lists(st.tuples(st.integers(1, 1024), st.integers(1, 60)), min_size=1),
    st.integers(8, 5000),
    st.integers(1, 9),
)
def test_every_pair_gets_one_row_that_fits_it(lengths, budget, most):
    source, target = np.array(lengths).T
    shapes = choose_shapes(source, target, (source.max(), target.max()), budget, most)
    filled = fill_shapes(source, target, shapes)
    assert len(shapes) <= most
    assert sorted(n for rows in filled for n in rows[rows >= 0]) == list(range(len(lengths)))
    for shape, rows in zip(shapes, filled, strict=True):
        assert (source[rows[rows >= 0]] <= shape.source).all() and (
            target[rows[rows >= 0]] <= shape.target
        ).all()


def test_pad_closes_each_row():
    assert pad([[7, 8], []]).T.tolist() == [[7, 8, EOS], [EOS, PAD, PAD]]


class Player:
    """One of several workers, each in a thread."""

    def __init__(self, rank, tables):
        self.rank, self.count, self._tables = rank, len(tables), tables

    def deal(self, hands, dealer):
        for tables, hand in zip(self._tables, hands, strict=False):
            tables[dealer].put(hand)
        return self._tables[self.rank][dealer].get(timeout=30)


@pytest.mark.parametrize("threads", [1, 3])
def test_workers_share_the_making_of_one_stream_and_hold_only_their_own_ids(monkeypatch, threads):
    data, made, window = [corpus(900)], Counter(), BatchStream._window
    start = next(islice(stream(data).batches(Position()), 3, None)).position
    expected = list(islice(stream(data).batches(start), 240))
    monkeypatch.setattr(BatchStream, "_window", lambda *given: made.update([given[1:3]]) or window(*given))
    tables = [[Queue() for _ in range(3)] for _ in range(3)]

    def play(rank):
        with closing(stream(data).batches(start, workers=Player(rank, tables), threads=threads)) as own:
            return list(islice(own, len(expected)))

    with ThreadPoolExecutor(3) as pool:
        hands = list(pool.map(play, range(3)))
    assert len(made) > 6 and set(made.values()) == {1}
    for rank, hand in enumerate(hands):
        assert [each[2:] for each in hand] == [each[2:] for each in expected]
        assert [at for at, each in enumerate(hand) if each.target.size] == [*range(rank, len(hand), 3)]
        np.testing.assert_equal(hand[rank::3], expected[rank::3])
