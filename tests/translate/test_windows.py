import itertools
import threading

import pytest

from nmt.errors import UsageError
from nmt.search.batching import BUDGETS
from nmt.translate import streaming as arrivals_module
from nmt.translate.streaming import arrivals
from nmt.translate.windows import WINDOW_CHARACTERS, windows
from tests.search.helpers import random_model, translator_of


def test_windows_are_bounded_in_lines_and_characters():
    lines = ["a"] * 4 + ["b" * WINDOW_CHARACTERS, "c"]
    assert [len(window) for window in windows(lines, 3, len)] == [3, 2, 1]


def test_an_endless_input_is_read_only_a_window_ahead():
    read = itertools.count()
    translations = translator_of(random_model()).stream("" for _ in read)
    assert len(list(itertools.islice(translations, 2000))) == 2000
    assert next(read) <= 2000 + BUDGETS["cpu"].lines


def test_a_line_is_handed_over_while_the_next_has_not_arrived():
    answered = threading.Event()

    def lines():
        yield "a"
        assert answered.wait(10)
        yield "b"
        raise UsageError("bad bytes")

    found = arrivals(lines())
    assert next(found) == ["a"]
    answered.set()
    assert next(found) == ["b"]
    with pytest.raises(UsageError, match="bad bytes"):
        next(found)


def test_a_fast_stream_is_handed_over_whole_in_bounded_batches(monkeypatch):
    monkeypatch.setattr(arrivals_module, "MOST_WAITING", 7)
    found = list(arrivals(map(str, range(100))))
    assert list(itertools.chain(*found)) == list(map(str, range(100)))
    assert max(map(len, found)) <= 7
