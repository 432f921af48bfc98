import numpy as np
import pytest

from nmt.arrays.ragged import look_up


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.uint64])
@pytest.mark.parametrize("count", [0, 1, 700])
@pytest.mark.parametrize("shape", [(9,), (3000,), (50, 60)])
def test_a_key_is_found_at_its_first_place_by_search_and_by_hash(dtype, count, shape):
    rng = np.random.default_rng(count)
    keys, sought = (rng.integers(-500, 1500, size).astype(dtype) for size in (count, shape))
    keys.sort()
    first = {key: place for place, key in reversed(list(enumerate(keys.tolist())))}
    found = look_up(keys, sought)
    assert found.shape == shape
    assert found.ravel().tolist() == [first.get(each, -1) for each in sought.ravel().tolist()]
