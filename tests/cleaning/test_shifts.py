import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from nmt.cleaning.shifts import find_shifts

seeded = settings(max_examples=15, derandomize=True, deadline=None, database=None)


def lengths(seed, count=2000):
    rng = np.random.default_rng(seed)
    source = rng.lognormal(4, 0.6, count)
    return source.astype(int) + 1, (1.2 * source * rng.lognormal(0, 0.1, count)).astype(int) + 1


@seeded
@given(st.integers(0, 1000), st.booleans())
def test_a_sound_corpus_has_none_even_if_sorted_by_length(seed, is_sorted):
    source, target = lengths(seed)
    order = np.argsort(source, kind="stable") if is_sorted else slice(None)
    assert find_shifts(source[order], target[order]) == []


@seeded
@given(st.integers(0, 1000), st.integers(50, 1500), st.integers(40, 400), st.integers(-32, 32).filter(bool))
def test_a_block_is_found_with_its_offset_and_its_ends(seed, start, size, offset):
    source, target = lengths(seed)
    block = slice(start + min(offset, 0), start + size + max(offset, 0))
    target[block] = np.roll(target[block], offset)
    (shift,) = find_shifts(source, target)
    assert shift.offset == offset
    assert abs(shift.start - start) < 10 and abs(shift.stop - start - size) < 10


def test_a_long_block_is_found_however_far_it_has_slipped():
    source, target = lengths(0)
    assert [shift.offset for shift in find_shifts(source[:-700], target[700:])] == [-700]
