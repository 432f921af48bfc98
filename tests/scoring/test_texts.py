import pytest

from nmt.scoring.metrics import Scorer
from nmt.scoring.texts import Text, doubts

PLAIN = ["The dog sees a cat.", "Is it a grey one ?", "Write to a@@b, or press ## twice."]
CHINESE = ["我们今天去公园, and then 回家吃饭看电视然后睡觉休息一下 at 9"]
VIETNAMESE = ["Tôi đã đến trường học."]


def doubts_about(hypotheses, references=PLAIN, metrics=("bleu",), **options):
    texts = [Text("out.txt", hypotheses)], [Text("ref.txt", references)]
    return list(doubts(*texts, Scorer(**options), metrics))


def test_plain_text_raises_no_doubt():
    assert doubts_about(PLAIN) == doubts_about(VIETNAMESE, VIETNAMESE) == []


@pytest.mark.parametrize("line", ["▁The ▁do g", "The do@@ g", "The do@@", "The do￭ g", "The do ##g"])
def test_subword_marks_are_named_with_their_line(line):
    (doubt,) = doubts_about([PLAIN[0], line, line])
    assert doubt.startswith("out.txt, line 2: holds the subword mark")


def test_tokenised_text_is_noticed_unless_it_is_scored_as_such():
    tokenised = ["the dog sees a cat .", "it runs ."]
    (doubt,) = doubts_about(PLAIN[:2], tokenised)
    assert doubt.startswith("ref.txt looks tokenised")
    assert doubts_about(tokenised, tokenised, tokenize="none") == []


def test_a_script_without_spaces_needs_its_tokeniser():
    (doubt,) = doubts_about(CHINESE, CHINESE)
    assert "--tokenize 13a" in doubt
    assert doubts_about(CHINESE, CHINESE, lang="zh") == []
    (doubt,) = doubts_about(CHINESE, CHINESE, ["ter"], lang="zh")
    assert "TER" in doubt


def test_lines_too_short_for_bleu_are_explained():
    short = ["one two three", "four five six"]
    assert Scorer().bleu(short, [short]).score == 0
    (doubt,) = doubts_about(short, short)
    assert "BLEU is always 0" in doubt
    assert doubts_about(short, short, ["chrf"]) == []
