from nmt.search.batching import batches


def test_batches_are_sorted_and_keep_to_the_token_budget():
    assert list(batches([2, 50, 5, 2, 4, 2, 2], most=3, slots=10)) == [[1], [2, 4], [0, 3, 5], [6]]
