import math

import pytest

from nmt.config.schema import Config
from nmt.training.schedule import Elapsed, Schedule


def schedule(optimizer=None, validation=None, **training):
    optimizer = {"learning_rate": 2.0, "warmup": 10} | (optimizer or {})
    return Schedule(Config(optimizer=optimizer, training=training, validation=validation or {}))


def test_the_rate_rises_linearly_to_its_peak():
    rates = [schedule({"decay": "none"}, steps=1000).rate(Elapsed(step)) for step in range(12)]
    assert rates == pytest.approx([0.2, 0.4, 0.6, 0.8, 1.0, 1.2, 1.4, 1.6, 1.8, 2.0, 2.0, 2.0])


@pytest.mark.parametrize(("decay", "rate"), [("cosine", 1 - math.sqrt(0.5)), ("linear", 0.5), ("none", 2.0)])
def test_the_rate_at_three_quarters_of_the_run(decay, rate):
    assert schedule({"decay": decay}, steps=100).rate(Elapsed(75)) == pytest.approx(rate)


def test_a_short_run_warms_up_in_its_first_quarter():
    long_warmup = {"warmup": 4000, "decay": "none"}
    assert schedule(long_warmup, steps=40).rate(Elapsed(5)) == pytest.approx(1.0)
    assert schedule(long_warmup, steps=40).rate(Elapsed(10)) == 2.0
    assert schedule(long_warmup, max_time=60).rate(Elapsed(10, 0.1, 15.0)) == 2.0


def test_the_last_update_still_moves_the_weights():
    assert 0 < schedule(steps=100).rate(Elapsed(99)) < 0.001


def test_progress_follows_the_nearest_limit():
    limited = schedule(steps=100, epochs=10, max_time=50)
    assert limited.progress(Elapsed(30, 1.0, 5.0)) == 0.3
    assert limited.progress(Elapsed(30, 6.0, 5.0)) == 0.6
    assert limited.progress(Elapsed(30, 6.0, 45.0)) == 0.9
    assert schedule().progress(Elapsed(10**9, 15.0, 1e9)) == 0.5


def validations(steps, every=None):
    plan, found = schedule(validation={"every": every}, steps=steps), [0]
    for step in range(steps + 1):
        if plan.validation_is_due(Elapsed(step), Elapsed(found[-1])):
            found.append(step)
    return found[1:]


def test_a_run_has_ten_validations_within_limits_on_their_gap():
    assert validations(700) == list(range(70, 701, 70))
    assert validations(120) == [50, 100]
    assert validations(200_000) == list(range(10_000, 200_001, 10_000))
    assert validations(10, every=3) == [3, 6, 9]
