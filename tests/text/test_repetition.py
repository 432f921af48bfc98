import random

import pytest

from nmt.text.repetition import Limits, TargetHabits, count_habits

INSIDE = [piece == 0 for piece in range(10)]  # only 0 goes on with a word


def pieces(digits):
    return list(map(int, digits))


@pytest.mark.parametrize(
    ("limits", "allowed", "broken"),
    [
        (Limits(twice=3), "1231242", "12341235"),
        (Limits(thrice=2), "123124", "12312412"),
        (Limits(stutter=True), "1121", "2111"),
        (Limits(stutter=True), "10001010", "101010"),
        (Limits(shortest=3), "123", "12"),
    ],
)
def test_each_limit_allows_the_one_and_not_the_other(limits, allowed, broken):
    assert [limits.are_broken(pieces(each), INSIDE) for each in (allowed, broken)] == [False, True]


def test_the_barred_pieces_are_those_that_would_break_a_limit():
    rng, limits = random.Random(0), Limits(4, 2, True)
    for _ in range(30):
        written = []
        while allowed := [piece for piece in range(4) if not limits.are_broken([*written, piece], INSIDE)]:
            assert limits.barred_after(written, INSIDE) == set(range(4)) - set(allowed)
            written.append(rng.choice(allowed))


def test_a_translation_may_repeat_what_its_source_does():
    thrice = pieces("123451234512345")
    assert TargetHabits().limits_for(pieces("6789")).are_broken(thrice, INSIDE)
    assert not TargetHabits().limits_for(pieces("678678678")).are_broken(thrice, INSIDE)


def test_a_translation_may_repeat_as_the_training_targets_do_and_not_lose_half():
    plain, stuttering = [(range(20), range(40))] * 90, [(range(20), [1, 1, 1, *range(2, 40)])] * 10
    limits = count_habits(plain).limits_for(range(20))
    assert limits.stutter and 15 <= limits.shortest <= 20
    assert not count_habits(plain + stuttering).limits_for(range(20)).stutter
