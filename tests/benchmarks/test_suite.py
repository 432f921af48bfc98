import sys

import pytest

import suite
from harness.report import exit_status
from tests.training.test_ranking import TEST, TRAIN, VALID, files


def test_a_loop_is_a_word_three_times_running_or_three_words_three_times():
    lines = "a b b b", "a b c x a b c y a b c", "a a b b a b"
    assert list(map(suite.loops, lines)) == [True, True, False]


def test_the_worst_tenth_is_caught_by_a_confidence_that_follows_it():
    chrfs = list(range(40))
    assert [suite.worst_tenth_caught(each, chrfs) for each in (chrfs, chrfs[::-1])] == [100, 0]


@pytest.mark.slow
def test_each_corpus_is_trained_once_and_scored_beside_its_baselines(tmp_path, monkeypatch, capsys):
    (corpus := tmp_path / "corpora" / "en-fur").mkdir(parents=True)
    for name, pairs in {"train": TRAIN, "valid": VALID, "test": TEST}.items():
        files(corpus, name, pairs)
    words = [corpus.parent, "--out", tmp_path / "runs", "--split", "test", "--set", "training.steps=3"]
    monkeypatch.setattr(sys, "argv", ["suite", *map(str, words)])
    assert exit_status(suite.main) == 0
    table = capsys.readouterr().out
    assert (
        "| en-fur | test | **the run** | 100.00 | 100.00 | 1.00 |" in table and "copying the source" in table
    )
    monkeypatch.delattr(suite, "run_command")
    assert exit_status(suite.main) == 0 and capsys.readouterr().out == table
