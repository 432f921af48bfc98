"""A long input goes through other processes on a GPU. Here the CPU is given such a budget."""

import gc
import itertools
import os
from operator import attrgetter, call

import pytest

from nmt.errors import RunError
from nmt.translate.workers import TextWorkers
from tests.search.helpers import learned_model, translator_of, word_pairs
from tests.support import with_workers

LINES = [source for source, _ in word_pairs(14)]
LINES[3:6] = ["", "hund 12 <b>katze</b> {name}", " ".join(LINES)]


@pytest.fixture(scope="module")
def alone():
    return with_workers(translator_of(learned_model()), 0)


@pytest.fixture(scope="module")
def shared():
    return with_workers(translator_of(learned_model()), 2)


@pytest.mark.parametrize(
    "options",
    [{}, {"raw": True}, {"n_best": 2, "attention": True}, {"sample": True}, {"glossary": {"rot": "tree"}}],
)
def test_workers_give_what_one_process_does(alone, shared, options):
    assert list(shared.search(LINES, **options)) == list(alone.search(LINES, **options))
    assert shared.translate(LINES, **options) == alone.translate(LINES, **options)
    assert len(shared._workers._idle) == 2 and "_workers" not in vars(alone)


def test_a_short_input_starts_no_process():
    translator = with_workers(translator_of(learned_model()), 2)
    assert translator.translate(["hund"]) == ["dog"] and "_workers" not in vars(translator)


def test_the_users_files_are_read_by_no_worker(tmp_path):
    (glossary := tmp_path / "terms.tsv").write_text("de\ten\nrot\ttree\n")
    translator = with_workers(translator_of(learned_model()), 2)
    assert translator.translate(["rot"] * 9, glossary=glossary) == ["tree"] * 9
    assert "_workers" not in vars(translator)


def test_a_warning_names_its_line_in_the_whole_input(shared, caplog):
    shared.translate([*["hund"] * 9, LINES[5]], raw=True)
    assert [message[:11] for message in caplog.messages] == ["line 10 has"]


def test_an_endless_input_is_read_only_some_windows_ahead(shared):
    read = itertools.count()
    assert list(itertools.islice(shared.stream("hund" for _ in read), 20)) == ["dog"] * 20
    assert next(read) <= 20 + 3 * shared._searcher.budget.lines


class FullDevice:
    def search(self):
        raise RunError("out of memory")


def test_a_failure_on_either_side_is_raised_and_the_next_call_works():
    workers = TextWorkers(FullDevice(), attrgetter("search"))
    with pytest.raises(TypeError, match="has no len"):
        list(workers.map([len], 1))
    with pytest.raises(RunError, match="out of memory"):
        list(workers.map([call], 1))
    assert list(workers.map([bool], 1)) == [True]


def test_a_killed_worker_is_reported():
    with pytest.raises(RunError, match="a process that prepares the text has ended"):
        list(TextWorkers(None, bool).map([os._exit], 1))


def test_workers_end_with_their_owner():
    workers = TextWorkers(None, bool)
    list(workers.map([bool], 1))
    (process,) = workers._idle
    del workers
    gc.collect()
    assert process.wait(10)
