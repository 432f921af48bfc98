import json

import pytest

import nmt
from nmt.scoring import word_metrics
from tests.support import run, write_lines


def scores(hypotheses, references, **options):
    found = nmt.evaluate(hypotheses, references, metrics=["accuracy", "ser"], **options).scores
    return found["accuracy"].score, found["ser"].score, found["ser"].signature


def test_words_are_compared_by_their_characters():
    found = scores(["walked", "goed", "Ran", " had  run"], ["walked", "went", "ran", "had run"])
    assert found == (50, 100 * 5 / 20, "nrefs:1|case:mixed|units:characters")


def test_phonemes_are_compared_whole():
    found = scores(["K AE T", "D AO G Z", ""], ["K AE T", "D AA G", "SH IY P S"])
    assert found == (pytest.approx(100 / 3), 100 * 6 / 10, "nrefs:1|case:mixed|units:symbols")


def test_the_tokeniser_and_lowercase_override_what_is_compared():
    assert scores(["K AE T"], ["K AA T"], tokenize="char")[1] == 100 / 6
    assert scores(["walk", "Ran"], ["walked", "ran"], tokenize="none", lowercase=True)[:2] == (50, 50)


def test_any_reference_is_right_and_a_blank_one_is_missing():
    found = scores(["dreamt", "", "lit"], [["dreamed", "sang", "light"], ["dreamt", "", "lid"]])
    assert found == (pytest.approx(100 / 3), 100 * 5 / 13, "nrefs:var|case:mixed|units:characters")


def test_a_better_system_is_significant_by_both():
    references, options = (
        [f"word{n}" for n in range(60)],
        {"metrics": ["accuracy", "ser"], "confidence": True},
    )
    baseline = nmt.evaluate(references[:20] + ["x"] * 40, references, **options)
    better = nmt.evaluate(references[:50] + ["x"] * 10, references, baseline=baseline, **options)
    assert all(result.p_value < 0.01 and 0 < result.ci < 20 for result in better.scores.values())


def test_a_line_too_long_for_the_edit_distance_is_refused():
    with pytest.raises(nmt.UsageError, match="line 2 has 20,001 symbols"):
        scores(["a", "a" * (word_metrics.MOST_SYMBOLS + 1)], ["a", "b"])


def test_eval_adds_them_for_words_and_reads_a_table_by_its_columns(tmp_path):
    gold = write_lines(tmp_path / "eng.dev", ["walk\twalked\tV;PST", "go\twent\tV;PST"])
    plain = write_lines(tmp_path / "guess", ["walked", "goed"])
    outcome = run("eval", "--hyp", plain, "--ref", gold, "--columns", "1,3", 2, "--json")
    found = json.loads(outcome.out)
    assert list(found) == ["bleu", "chrf", "accuracy", "ser"] and found["accuracy"]["score"] == 50
    assert "warning" not in outcome.err
    assert "give --columns" in run("eval", "--hyp", plain, "--ref", gold).err
    assert (
        "needs a file that is a table" in run("eval", "--hyp", plain, "--ref", plain, "--columns", 1, 2).err
    )
    sentences = write_lines(tmp_path / "sentences", ["The dog sees a cat."])
    assert list(json.loads(run("eval", "--hyp", sentences, "--ref", sentences, "--json").out)) == [
        "bleu",
        "chrf",
    ]
