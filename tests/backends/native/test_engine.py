import pytest

from tests.backends.native.helpers import Case, assert_same_results, plain_results


@pytest.mark.parametrize("seed", range(60))
def test_the_engine_finds_what_the_plain_search_does(library, seed):
    case = Case(seed)
    assert_same_results(case.results(case.native(library)), plain_results(seed))
