from nmt.search.batching import alike, batches, in_groups


def test_batches_are_sorted_and_keep_to_the_token_budget():
    assert list(batches([2, 50, 5, 2, 4, 2, 2], most=3, slots=10)) == [[1], [2, 4], [0, 3, 5], [6]]


def test_work_on_groups_comes_back_in_the_items_order():
    words, seen = ["b", "aa", "c", "dd"], []

    def work(some, numbers):
        seen.append(some)
        return [f"{word}{number}" for word, number in zip(some, numbers, strict=True)]

    assert in_groups(work, alike(list(map(len, words))), words, range(4)) == ["b0", "aa1", "c2", "dd3"]
    assert seen == [["b", "c"], ["aa", "dd"]]
