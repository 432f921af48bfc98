import json
import math

import pytest
from sacrebleu.tokenizers import tokenizer_ja_mecab, tokenizer_ko_mecab

import nmt
from nmt.errors import UsageError
from nmt.scoring.metrics import MOST_SYMBOLS, TER_MAX_WORDS, Scorer, tokeniser_for
from tests.support import run, write_lines


def test_bleu_equals_its_formula_worked_by_hand():
    precisions = [5 / 6, 3 / 5, 2 / 4, 1 / 3]
    expected = 100 * math.exp(1 - 7 / 6) * math.prod(precisions) ** 0.25
    assert Scorer().bleu(["a b c d x f"], [["a b c d e f g"]]).score == pytest.approx(expected)


def test_ter_counts_a_moved_phrase_as_one_edit():
    assert Scorer().measure("ter", ["d e a b c"], [["a b c d e"]]).corpus_score().score == pytest.approx(20)


@pytest.mark.parametrize(
    ("hypotheses", "references", "cause"),
    [
        (["a b c d"], [["a b c d", "e f g h"]], "1 hypotheses, but reference 1 has 2 lines"),
        (["a", "b"], [["a", "b"], ["a"]], "reference 2 has 1 lines"),
        ([], [[]], "nothing to score"),
        (["a"], [], "nothing to score"),
        ("abc", [["a", "b", "c"]], "list of lines"),
        (["a"], ["a"], "list of lines"),
    ],
)
def test_text_that_does_not_line_up_is_refused(hypotheses, references, cause):
    with pytest.raises(UsageError, match=cause):
        Scorer().bleu(hypotheses, references)


@pytest.mark.parametrize("lang", ["zh", "zh-CN", "ZH_tw", "zho_Hans", "cmn", "Chinese"])
def test_chinese_is_tokenised_however_it_is_named(lang):
    score = Scorer(lang).bleu(["我们今天去公园"], [["我们今天去学校"]])
    assert "tok:zh" in score.signature
    assert score.score == pytest.approx(100 * (5 / 7 * 4 / 6 * 3 / 5 * 2 / 4) ** 0.25)


def test_other_languages_choose_their_tokenisers():
    assert list(map(tokeniser_for, ["ja-JP", "kor", "de", "tgt", None])) == [
        "ja-mecab",
        "ko-mecab",
        *["13a"] * 3,
    ]


def test_a_named_tokeniser_wins_over_the_language():
    assert "tok:char" in Scorer("ja", "char").bleu(["a"], [["a"]]).signature


@pytest.mark.parametrize(("lang", "module"), [("ja", tokenizer_ja_mecab), ("ko", tokenizer_ko_mecab)])
def test_a_missing_tokeniser_fails_at_once_with_its_install_command(lang, module, monkeypatch):
    monkeypatch.setattr(module, "MeCab", None)
    with pytest.raises(UsageError, match=rf'pip install "nmt\[{lang}\]"'):
        Scorer(lang)


def test_an_unknown_tokeniser_lists_the_known_ones():
    with pytest.raises(UsageError, match="'moses'.*13a"):
        Scorer(tokenize="moses")


@pytest.mark.parametrize("blank", ["", "  "])
@pytest.mark.parametrize("order", [1, -1])
def test_a_blank_extra_reference_keeps_the_brevity_penalty(blank, order):
    hypotheses, whole = ["a b c d", "e f g h"], ["a b c d e f g h i j", "e f g h"]
    score = Scorer().bleu(hypotheses, [whole, [blank, "e f g h"]][::order])
    assert score.score == pytest.approx(100 * math.exp(1 - 14 / 8))
    assert score.signature.startswith("nrefs:var|")


def test_a_line_without_any_reference_still_counts_against_its_hypothesis():
    assert Scorer().bleu(["a b c d", "e f g h"], [["a b c d", ""]]).score == pytest.approx(50)


def test_each_signature_describes_its_own_score():
    scorer = Scorer()
    assert scorer.bleu(["a"], [["a"], ["b"]]).signature.startswith("nrefs:2|")
    assert scorer.bleu(["a"], [["a"]]).signature.startswith("nrefs:1|")


def test_lowercase_reaches_bleu_and_chrf():
    text = ["THE DOG SEES A CAT"], [["the dog sees a cat"]]
    assert Scorer().bleu(*text).score == Scorer().measure("chrf", *text).corpus_score().score == 0
    assert Scorer(lowercase=True).bleu(*text).score == pytest.approx(100)
    assert Scorer(lowercase=True).measure("chrf", *text).corpus_score().score == pytest.approx(100)


def test_ter_refuses_a_line_past_its_limit():
    with pytest.raises(UsageError, match=f"line 2 has {TER_MAX_WORDS + 1} words"):
        Scorer().measure("ter", ["a", "b"], [["a", "b " * (TER_MAX_WORDS + 1)]])


@pytest.mark.parametrize("content", [b"", b"\n\x0e\n\x05<un"])
def test_a_tokenisers_model_that_a_cut_download_left_is_named(tmp_path, monkeypatch, content):
    for module in ("utils", "tokenizers.tokenizer_spm"):
        monkeypatch.setattr(f"sacrebleu.{module}.SACREBLEU_DIR", str(tmp_path))
    model = tmp_path / "models/sacrebleu_tokenizer_spm.model"
    model.parent.mkdir()
    model.write_bytes(content)
    with pytest.raises(UsageError) as raised:
        Scorer(tokenize="flores101")
    assert f"delete {model}" in str(raised.value)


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
        scores(["a", "a" * (MOST_SYMBOLS + 1)], ["a", "b"])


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
