import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.significance import PairedTest

import nmt
from tests.scoring.helpers import garbled, sentences

REFERENCES = sentences(60)


@settings(derandomize=True, deadline=None, max_examples=30, database=None)
@given(
    st.lists(st.tuples(st.text("ab .,é语"), st.text("ab .,é语").filter(str.strip)), min_size=1, max_size=5)
)
def test_scores_equal_sacrebleus_on_any_text(pairs):
    hypotheses, references = map(list, zip(*pairs, strict=True))
    metrics = {"bleu": BLEU(), "chrf": CHRF(), "chrf++": CHRF(word_order=2), "ter": TER()}
    scores = nmt.evaluate(hypotheses, references, metrics=list(metrics)).scores
    for name, metric in metrics.items():
        assert scores[name].score == metric.corpus_score(hypotheses, [references]).score
        assert scores[name].signature == metric.get_signature().format()


def test_intervals_and_p_values_equal_sacrebleus():
    systems = [("old", garbled(REFERENCES, 0.3, seed=1)), ("new", garbled(REFERENCES, 0.28, seed=2))]
    metrics = {"bleu": BLEU(), "chrf": CHRF()}
    signatures, theirs = PairedTest(systems, metrics, [REFERENCES], test_type="bs")()
    old = nmt.evaluate(systems[0][1], REFERENCES, confidence=True)
    new = nmt.evaluate(systems[1][1], REFERENCES, baseline=old)
    for name, title in [("bleu", "BLEU"), ("chrf", "chrF2")]:
        for ours, expected in zip([old.scores[name], new.scores[name]], theirs[title], strict=True):
            assert (ours.score, ours.mean, ours.ci) == pytest.approx(
                (expected.score, expected.mean, expected.ci), abs=1e-4
            )
            assert ours.p_value == expected.p_value
            assert ours.signature == signatures[title].format()
        assert 0.01 < new.scores[name].p_value < 0.9


def test_identical_systems_are_not_significant_and_a_better_one_is():
    weak = garbled(REFERENCES, 0.5)
    baseline = nmt.evaluate(weak, REFERENCES, confidence=True)
    same = nmt.evaluate(weak, REFERENCES, baseline=baseline)
    better = nmt.evaluate(garbled(REFERENCES, 0.1), REFERENCES, baseline=baseline)
    assert [result.p_value for result in same.scores.values()] == [1, 1]
    assert [result.p_value for result in better.scores.values()] == [1 / 1001] * 2


@pytest.mark.parametrize(
    ("references", "options"),
    [
        (REFERENCES, {"confidence": False}),
        (REFERENCES, {"lowercase": True}),
        (REFERENCES, {"metrics": ["chrf"]}),
        (REFERENCES[::-1], {}),
    ],
)
def test_a_baseline_that_was_scored_differently_is_refused(references, options):
    baseline = nmt.evaluate(REFERENCES, references, **{"confidence": True} | options)
    with pytest.raises(ValueError, match="baseline"):
        nmt.evaluate(REFERENCES, REFERENCES, baseline=baseline)


@pytest.mark.parametrize("metrics", [[], ["meteor"], "bleu"])
def test_unknown_metrics_are_refused(metrics):
    with pytest.raises(ValueError, match="bleu, chrf, chrf\\+\\+, ter"):
        nmt.evaluate(["a"], ["a"], metrics=metrics)


def test_resampling_a_few_lines_draws_a_warning(caplog):
    nmt.evaluate(REFERENCES[:30], REFERENCES[:30], confidence=True)
    assert not caplog.text
    nmt.evaluate(REFERENCES[:29], REFERENCES[:29], confidence=True)
    assert "unreliable" in caplog.text


def test_each_length_band_has_the_bleu_of_its_own_lines():
    references = [" ".join(map(str, range(length))) for length in (9, 10, 19, 4, 60, 75)]
    hypotheses = garbled(references, 0.2)
    bands = nmt.evaluate(hypotheses, references).by_length
    assert [band[:3] for band in bands] == [(0, 9, 2), (10, 19, 2), (60, None, 2)]
    for band, rows in zip(bands, [(0, 3), (1, 2), (4, 5)], strict=True):
        alone = BLEU().corpus_score([hypotheses[row] for row in rows], [[references[row] for row in rows]])
        assert band.bleu == alone.score


def test_the_length_ratio_counts_bleus_tokens():
    assert nmt.evaluate(["one, two"], ["one two three four"]).length_ratio == 3 / 4


def test_the_worst_lines_come_first_and_a_rightly_blank_one_is_not_among_them():
    hypotheses, references = ["the dog", "", "xyz", "the cot"], ["the dog", "", "a bird", "the cat"]
    worst = nmt.evaluate(hypotheses, references, metrics=["ter"], worst=2).worst
    assert [(sentence.line, sentence.hypothesis) for sentence in worst] == [(3, "xyz"), (4, "the cot")]
    assert worst[1].chrf == CHRF().sentence_score("the cot", ["the cat"]).score


def test_generators_and_arrays_score_as_lists_do():
    lines, references = ["a b c d e", "f g h i"], ["a b c d x", "f g h i"]
    expected = nmt.evaluate(lines, references, worst=1)
    assert nmt.evaluate(iter(lines), iter(references), worst=1) == expected
    assert nmt.evaluate(iter(lines), iter([iter(references)]), worst=1) == expected
    assert nmt.evaluate(np.array(lines), np.array(references), worst=1) == expected


@pytest.mark.parametrize("value", [None, float("nan"), b"a"])
def test_a_line_that_is_not_text_is_named(value):
    for arguments, place in [
        ((["a", value], ["a", "b"]), "the hypotheses, line 2"),
        ((["a", "b"], [value, "b"]), "the references, line 1"),
        ((["a", "b"], [["a", "b"], ["a", value]]), "reference 2, line 2"),
    ]:
        with pytest.raises(ValueError, match=f"{place}: .* is {type(value).__name__}, not text"):
            nmt.evaluate(*arguments)
